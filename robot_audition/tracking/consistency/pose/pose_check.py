"""Keep the recent onsets and head motion, and run the tests that need both."""

from collections.abc import Mapping

import numpy as np

from robot_audition.tracking.consistency.finding import Finding
from robot_audition.tracking.consistency.pose.clock_fit import ClockEvidence
from robot_audition.tracking.consistency.pose.motion_checks import (
    WINDOW_LENGTHS,
    check_motion,
    create_unit_finding,
    is_informative,
)
from robot_audition.tracking.consistency.pose.motion_history import (
    IMPLAUSIBLE_COUNT,
    ROOM_YAW,
    MotionHistory,
)
from robot_audition.tracking.consistency.pose.motion_scores import (
    DEGREES_PER_RADIAN,
    MAX_DELAY_FRAMES,
    MISSING_COUNT,
    PATH_LENGTH,
    PREDECESSOR_COUNT,
    YAW_ANGLE,
    MotionScores,
    score_motion_hypotheses,
)
from robot_audition.tracking.consistency.pose.room_map_checks import (
    RoomMap,
    check_order_change,
    check_seats,
    remove_gyro_bias,
)
from robot_audition.tracking.consistency.pose.sign_check import SignEvidence
from robot_audition.tracking.consistency.rig import Rig
from robot_audition.tracking.method import FRAME_S

MIN_IMPLAUSIBLE_FRAMES = 20  # within the history; a compass jump spans fewer
MIN_MAP_ONSETS, MAX_MAP_ONSETS = 25, 400
MAX_MAP_TRAVEL_M = 0.3  # beyond this, room azimuths are no longer comparable
MAX_GYRO_SEAT_TIME_S = 65.0  # afterwards a gyro's yaw is too far from the seats' frame


class PoseCheck:
    def __init__(self, rig: Rig, seats: Mapping[str, float], start_yaw: float) -> None:
        self.history = MotionHistory()
        self.clock_evidence, self.sign_evidence = ClockEvidence(rig.correction), SignEvidence()
        self._intervals: list[MotionScores] = []  # the latest informative ones
        self._initial_delay_s = rig.correction.motion_delay_s
        self._seats, self._start_yaw = seats, start_yaw
        self._frame, self._direction = np.empty(0, np.int64), np.empty(0, complex)
        self._scored_count = 0  # of those onsets, which stay as predecessors
        # The frame, direction and history row of each scored onset, for the room map.
        self._map = self._frame, self._direction, self.history.rows[:0]
        self._motion_finding: Finding | None = None
        self._seat_finding: Finding | None = None
        self._order_finding: Finding | None = None

    def add_onsets(self, frame: np.ndarray, direction: np.ndarray) -> None:
        self._frame = np.concatenate([self._frame, frame])
        self._direction = np.concatenate([self._direction, direction])

    def clear_evidence(self, corrected: Finding) -> None:
        """Discard the evidence that was gathered before the correction of a fault."""
        self._frame, self._direction, self._scored_count = self._frame[:0], self._direction[:0], 0
        self._map = self._frame, self._direction, self.history.rows[:0]
        self._motion_finding = self._seat_finding = self._order_finding = None
        self._intervals, self.sign_evidence = [], SignEvidence()
        if corrected.is_motion_fault:
            self.history.mark_missing()

    def run_tests(self, rig: Rig, is_final: bool) -> Finding | None:
        self.history.update_rows()
        rows = self.history.rows
        implausible_count = rows[-1, IMPLAUSIBLE_COUNT] - rows[0, IMPLAUSIBLE_COUNT]
        if implausible_count >= MIN_IMPLAUSIBLE_FRAMES and rig.correction.motion_scale >= 1:
            return create_unit_finding(rig, 1 / DEGREES_PER_RADIAN)
        if intervals := list(filter(is_informative, self._score_onsets(rig, is_final))):
            for interval in intervals:
                self.clock_evidence.add_scores(interval)
                # Measured ITDs come from `calibrate`, which has verified the sign.
                if rig.model.is_collinear and not rig.microphones.measured:
                    self.sign_evidence.add_scores(interval, rig)
            self._intervals = (self._intervals + intervals)[-max(WINDOW_LENGTHS) :]
            self._motion_finding = check_motion(self._intervals, self._initial_delay_s, rig)
            self._motion_finding = self._motion_finding or self.sign_evidence.check_sign()
        if not self._motion_finding:
            self._test_room_map(rig)
        return self._motion_finding or self._order_finding or self._seat_finding

    def _score_onsets(self, rig: Rig, is_final: bool) -> list[MotionScores]:
        """Score the onsets whose pose is known for every delay. Add them to the room map."""
        rows, first_frame = self.history.rows, self.history.first_frame
        last_row = len(rows) - (0 if is_final else MAX_DELAY_FRAMES)
        start, stop = self._frame.searchsorted([first_frame, first_frame + last_row])
        first_new = max(self._scored_count, start)
        if stop <= first_new:
            return []
        row, direction = self._frame[start:stop] - first_frame, self._direction[start:stop]
        new = slice(first_new, stop)
        added = self._frame[new], self._direction[new], rows[row[first_new - start :]]
        frames, directions, map_rows = (
            np.concatenate(pair)[-MAX_MAP_ONSETS:] for pair in zip(self._map, added, strict=True)
        )
        self._map = frames, directions, map_rows
        self._scored_count = min(stop, PREDECESSOR_COUNT)
        kept = slice(stop - self._scored_count, None)
        self._frame, self._direction = self._frame[kept], self._direction[kept]
        if not self.history.has_pose:
            return []
        return score_motion_hypotheses(
            row,
            direction,
            first_new - start,
            rows,
            rig.correction.motion_delay_s - self._initial_delay_s,
            rig.model.broadside if rig.model.is_collinear else None,
            first_frame,
        )

    def _test_room_map(self, rig: Rig) -> None:
        frame, direction, rows = self._map
        if (
            len(frame) < MIN_MAP_ONSETS
            or rows[-1, PATH_LENGTH] - rows[0, PATH_LENGTH] > MAX_MAP_TRAVEL_M
        ):
            return
        time_s = frame * FRAME_S
        missing_fraction = (rows[-1, MISSING_COUNT] - rows[0, MISSING_COUNT]) / (np.ptp(frame) + 1)
        is_in_seat_frame = not rows[-1, PATH_LENGTH] > MAX_MAP_TRAVEL_M
        if (has_yaw := np.isfinite(rows[:, ROOM_YAW])).mean() > 0.9:
            room_map = RoomMap(time_s[has_yaw], direction[has_yaw], rows[has_yaw, ROOM_YAW])
        elif missing_fraction < 0.01:
            room_map = RoomMap(time_s, direction, rows[:, YAW_ANGLE] + self._start_yaw)
            room_map = remove_gyro_bias(room_map)
            is_in_seat_frame &= time_s[-1] < MAX_GYRO_SEAT_TIME_S
        elif not self.history.has_any_sensor:
            room_map = RoomMap(time_s, direction, np.full(len(frame), self._start_yaw))
        else:
            return
        if self._seats and is_in_seat_frame:
            self._seat_finding = check_seats(room_map, self._seats, rig)
        # The evidence of a change leaves the map with time, but the wrong order stays.
        self._order_finding = self._order_finding or check_order_change(room_map, rig)
