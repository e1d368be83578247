"""The tracker's states, decimated to the time columns that a page draws."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from robot_audition.geometry import wrap_angle
from robot_audition.tracking.method import FRAME_RATE_HZ
from robot_audition.tracking.outputs import Meeting, Place, States

FRAMES_PER_COLUMN = 5  # 50 ms: a syllable is a few columns wide
MAX_COLUMNS = 40_000  # beyond this, columns are widened, so that the page's size is bounded
DIRECTION_COUNT = 120
BATCH_FRAMES = 500  # buffered before decimation, so that 10 ms updates cost no more than long ones
MAX_BACKFILL_S = 2.0  # a later estimate says little once the robot or the speaker has moved
SPEAKER_FIELD_COUNT = 5  # azimuth, azimuth_std, ambiguous, distance, distance_std

type Block = tuple[np.ndarray, np.ndarray]  # column indices, and a row of values for each


@dataclass(frozen=True, eq=False)
class DecimatedStates:
    """Angles are radians in the room's axes. Unknown values are NaN."""

    step_s: float
    head_yaw: np.ndarray  # (columns,)
    head_position: np.ndarray  # (2, columns): x and y in metres
    robot_speaking: np.ndarray  # (columns,) bool
    azimuth: np.ndarray  # (speakers, columns), in the order of `Meeting.places`
    azimuth_std: np.ndarray  # (speakers, columns)
    ambiguous: np.ndarray  # (speakers, columns), 1 while front and back are unresolved
    distance: np.ndarray  # (speakers, columns): the range's horizontal component in metres
    distance_std: np.ndarray  # (speakers, columns)
    evidence: np.ndarray  # (directions, columns) uint8, from -pi; no rows if none was kept


class StateDecimator:
    def __init__(self) -> None:
        self.start_time: float | None = None  # the first state's time, which is 0:00 on the page
        self.duration_s = 0.0
        self._pending: list[States] = []
        self._pending_frame_count = 0
        self._head_blocks: list[Block] = []
        self._evidence_blocks: list[Block] = []
        self._speaker_blocks: dict[int, list[Block]] = defaultdict(list)

    def add_states(self, states: States) -> None:
        if not len(states.time):
            return
        if self._pending and states.speakers != self._pending[0].speakers:
            self._decimate_pending()
        self.start_time = float(states.time[0]) if self.start_time is None else self.start_time
        self.duration_s = float(states.time[-1]) - self.start_time + 1 / FRAME_RATE_HZ
        self._pending.append(states)
        self._pending_frame_count += len(states.time)
        if self._pending_frame_count >= BATCH_FRAMES:
            self._decimate_pending()

    def build_columns(self, meeting: Meeting) -> DecimatedStates:
        """The final speakers' columns. Times in `meeting` are relative to `start_time`."""
        self._decimate_pending()
        fine_count = max(-(-round(self.duration_s * FRAME_RATE_HZ) // FRAMES_PER_COLUMN), 1)
        factor = -(-fine_count // MAX_COLUMNS)
        column_count = -(-fine_count // factor)
        step_s = factor * FRAMES_PER_COLUMN / FRAME_RATE_HZ
        head = np.full((column_count, 4), np.nan)
        for index, values in self._head_blocks:
            head[index // factor] = values
        evidence = np.zeros((column_count, DIRECTION_COUNT * bool(self._evidence_blocks)), np.uint8)
        for index, values in self._evidence_blocks:
            first_rows, pooled = _pool_maxima(index // factor, values)
            rows = index[first_rows] // factor
            evidence[rows] = np.maximum(evidence[rows], pooled)
        shape = len(meeting.places), column_count, SPEAKER_FIELD_COUNT
        tracks = np.full(shape, np.nan, np.float32)
        for track, final in zip(tracks, meeting.places, strict=True):
            merged_ids = [old for old, new in meeting.merged.items() if new == final.speaker.id]
            for speaker_id in [*merged_ids, final.speaker.id]:
                for index, values in self._speaker_blocks[speaker_id]:
                    track[index // factor] = values
            _fill_turn_gaps(track, final, meeting, step_s)
        azimuth, azimuth_std, ambiguous, distance, distance_std = tracks.transpose(2, 0, 1)
        return DecimatedStates(
            step_s,
            wrap_angle(head[:, 0]),
            head[:, 1:3].T,
            head[:, 3] == 1,
            wrap_angle(azimuth),
            azimuth_std,
            ambiguous,
            distance,
            distance_std,
            evidence.T,
        )

    def _decimate_pending(self) -> None:
        pending, self._pending, self._pending_frame_count = self._pending, [], 0
        if not pending:
            return

        def concatenate_field(name: str) -> np.ndarray:
            return np.concatenate([getattr(states, name) for states in pending])

        def sample_field(name: str) -> np.ndarray:
            return concatenate_field(name)[is_sampled]

        frame = np.rint((concatenate_field("time") - self.start_time) * FRAME_RATE_HZ).astype(int)
        index, is_sampled = frame // FRAMES_PER_COLUMN, frame % FRAMES_PER_COLUMN == 0
        sampled_index = index[is_sampled]
        head_xy = sample_field("head_position")[:, :2]
        head = np.column_stack([sample_field("head_yaw"), head_xy, sample_field("robot_speaking")])
        self._head_blocks.append((sampled_index, head))
        horizontal = np.cos(np.nan_to_num(sample_field("elevation")))
        fields = [sample_field(name) for name in ("azimuth", "azimuth_std", "ambiguous")]
        fields += [horizontal * sample_field(name) for name in ("range", "range_std")]
        values = np.minimum(np.stack(fields, -1), np.finfo(np.float16).max)
        for slot, speaker in enumerate(pending[0].speakers):
            block = sampled_index, values[:, slot].astype(np.float16)
            self._speaker_blocks[speaker.id].append(block)
        if all(states.evidence is not None for states in pending):
            first_rows, evidence = _pool_maxima(index, concatenate_field("evidence"))
            evidence -= np.median(evidence, axis=1, keepdims=True)  # removes the diffuse part
            grid_size = evidence.shape[1]
            nearest = np.rint(np.arange(DIRECTION_COUNT) * grid_size / DIRECTION_COUNT).astype(int)
            levels = np.nan_to_num(evidence[:, nearest % grid_size]).clip(0, 1) * 255
            self._evidence_blocks.append((index[first_rows], levels.astype(np.uint8)))


def _fill_turn_gaps(track: np.ndarray, final: Place, meeting: Meeting, step_s: float) -> None:
    """Fill `track` (columns, fields) in place where a final turn has no live estimate.

    A new or returning speaker is confirmed some time into a turn. Those columns get the next live
    estimate if it comes within MAX_BACKFILL_S. A speaker with none at all gets the `final` one.
    """
    is_unknown = np.isnan(track[:, 0])
    turns = [turn for turn in meeting.turns if turn.speaker.id == final.speaker.id]
    is_speaking = np.zeros(len(track), bool)
    for turn in turns:
        is_speaking[max(int(turn.start / step_s), 0) : max(int(turn.end / step_s), 0) + 1] = True
    gaps = np.flatnonzero(is_unknown & is_speaking)
    known = np.flatnonzero(~is_unknown)
    if not len(known):
        track[gaps] = final.azimuth, final.azimuth_std, final.ambiguous, np.nan, np.nan
        return
    nearest = known[np.minimum(known.searchsorted(gaps), len(known) - 1)]
    is_near = np.abs(nearest - gaps) * step_s <= MAX_BACKFILL_S
    track[gaps[is_near]] = track[nearest[is_near]]


def _pool_maxima(index: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each run of equal `index`, and the maxima of `rows` over each run."""
    first_rows = np.flatnonzero(np.diff(index, prepend=index[0] - 1))
    return first_rows, np.maximum.reduceat(rows, first_rows)
