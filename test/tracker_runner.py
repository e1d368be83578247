"""Run the real tracker on a simulated meeting, and read the result in degrees."""

import numpy as np

from robot_audition.geometry import wrap_angle
from robot_audition.settings.tracker import TrackerSettings
from robot_audition.tracking.tracker import Tracker


def compute_angle_error_deg(one_deg, other_deg):
    return np.abs(np.degrees(wrap_angle(np.radians(np.subtract(one_deg, other_deg)))))


class TrackingResult:
    """Each frame's active speaker (`name`, "" for no one), and the final `meeting`."""

    def __init__(self, inputs, microphones=None, seats=None, **settings):
        tracker = Tracker(TrackerSettings(**settings), microphones, seats)
        self.states = [states for item in inputs for states in tracker.push(item).states]
        last, self.meeting = tracker.finish()
        self.states += last.states
        self.time = np.concatenate([s.time for s in self.states])
        self.yaw = np.degrees(np.concatenate([s.head_yaw for s in self.states]))
        names = (np.array([p.name for p in s.speakers] + [""])[s.active] for s in self.states)
        self.name = np.concatenate(list(names))
        self.azimuth, self.std = np.degrees(
            [self._get_active_values("azimuth"), self._get_active_values("azimuth_std")]
        )
        self.ambiguous = self._get_active_values("ambiguous") == 1
        self.places = {p.speaker.name: np.degrees(p.azimuth) for p in self.meeting.places}
        self.turns = [(t.speaker.name, t.start, t.end) for t in self.meeting.turns]

    def _get_active_values(self, field):
        return np.concatenate(
            [
                np.column_stack([getattr(s, field), np.full(len(s.time), np.nan)])[
                    np.arange(len(s.time)), s.active
                ]
                for s in self.states
            ]
        )

    def mask_interval(self, start, end):
        return (self.time >= start) & (self.time < end)

    def get_dominant_speaker(self, start, end):
        names, counts = np.unique(self.name[self.mask_interval(start, end)], return_counts=True)
        return names[counts.argmax()]

    def compute_frame_error(self, truth, start=0.0):
        """Percent of one-talker frames from `start` on that carry another seat's name."""
        speaking = truth.speaking(self.time)
        alone = (speaking.sum(axis=1) == 1) & (self.time >= start)
        return 100 * np.mean((self.name != np.array(truth.names)[speaking.argmax(axis=1)])[alone])

    def compute_yaw_error(self, truth):
        return compute_angle_error_deg(self.yaw, np.degrees(truth.yaw(self.time)))


def run_tracker(meeting, motion="yaw", seats=None, chunk_s=2.0, **settings):
    """`seats` is None, True for the true ones, or a mapping to degrees."""
    if seats is not None:
        seats = (
            meeting.truth.seats if seats is True else {n: np.radians(a) for n, a in seats.items()}
        )
    return TrackingResult(
        meeting.inputs(motion, chunk_s), meeting.scene.microphones, seats, **settings
    )
