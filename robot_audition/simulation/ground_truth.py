"""The true poses and speech activity of a scene."""

import numpy as np

from robot_audition.geometry import wrap_angle
from robot_audition.simulation.receivers import to_unit_vectors
from robot_audition.simulation.scene import Scene, ScriptedTurn, Talker, evaluate_trajectory
from robot_audition.tracking.outputs import NO_ONE

SWAY_PERIODS_S = (3.0, 25.0)  # from shifting in a chair to slowly leaning over
SWAY_COMPONENT_COUNT = 4
MAX_FACING_ANGLE = np.radians(45)


class GroundTruth:
    """Times are arrays of seconds from the start of the audio. Angles are in radians."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.names = [talker.name for talker in scene.talkers]
        turns = (ScriptedTurn(*turn) for turn in scene.turns)
        self.turns = sorted(turns, key=lambda turn: turn.start)

    def yaw(self, time: np.ndarray) -> np.ndarray:
        return np.radians(evaluate_trajectory(self.scene.yaw_deg, time, eased=True))

    def get_pitch(self, time: np.ndarray) -> np.ndarray:
        return np.radians(evaluate_trajectory(self.scene.pitch_deg, time, eased=True))

    def get_yaw_rate(self, time: np.ndarray) -> np.ndarray:
        step_s = 1e-3
        return (self.yaw(time + step_s) - self.yaw(time - step_s)) / (2 * step_s)

    def get_head_position_m(self, time: np.ndarray) -> np.ndarray:
        """The centre of the head (times, 3), from the origin."""
        position = np.zeros((len(time), 3))
        if len(keyframes := self.scene.head_position_m):
            for axis in range(2):
                axis_keyframes = [(keyframe[0], keyframe[1 + axis]) for keyframe in keyframes]
                position[:, axis] = evaluate_trajectory(axis_keyframes, time, eased=True)
        return position

    def get_room_position_m(self, name: str, time: np.ndarray) -> np.ndarray:
        """A talker's mouth (times, 3), from the origin."""
        talker = self._get_talker(name)
        rng = np.random.default_rng([self.scene.seed, self.names.index(name), SWAY_COMPONENT_COUNT])
        periods_s = rng.uniform(*SWAY_PERIODS_S, SWAY_COMPONENT_COUNT)
        cycles = time[:, None] / periods_s + rng.random(SWAY_COMPONENT_COUNT)
        sway = np.sin(2 * np.pi * cycles).sum(axis=1) * (2 / SWAY_COMPONENT_COUNT) ** 0.5
        azimuth = np.radians(evaluate_trajectory(talker.azimuth_deg, time) + talker.sway_deg * sway)
        elevation_deg = talker.elevation_deg if talker.height_m is None else 0.0
        position = to_unit_vectors(azimuth, np.radians(evaluate_trajectory(elevation_deg, time)))
        position *= evaluate_trajectory(talker.distance_m, time)[:, None]
        if talker.height_m is not None:
            position[:, 2] = evaluate_trajectory(talker.height_m, time)
        return position

    def get_position_m(self, name: str, time: np.ndarray) -> np.ndarray:
        """A talker's mouth (times, 3), from the centre of the head in the room's axes."""
        return self.get_room_position_m(name, time) - self.get_head_position_m(time)

    def azimuth(self, name: str, time: np.ndarray) -> np.ndarray:
        """A talker's room azimuth: from the head's current position, in the room's axes."""
        x, y, _ = self.get_position_m(name, time).T
        return wrap_angle(np.arctan2(y, x))

    def get_elevation(self, name: str, time: np.ndarray) -> np.ndarray:
        x, y, z = self.get_position_m(name, time).T
        return np.arctan2(z, np.hypot(x, y))

    def get_range_m(self, name: str, time: np.ndarray) -> np.ndarray:
        return np.linalg.norm(self.get_position_m(name, time), axis=1)

    def get_orientation(self, name: str, time: np.ndarray) -> np.ndarray:
        """The angle from the direction of the robot to the one that a talker faces."""
        orientation_deg = evaluate_trajectory(self._get_talker(name).orientation_deg, time)
        return wrap_angle(np.radians(orientation_deg))

    def is_facing(self, name: str, time: np.ndarray) -> np.ndarray:
        return np.abs(self.get_orientation(name, time)) <= MAX_FACING_ANGLE

    def speaking(self, time: np.ndarray) -> np.ndarray:
        """Booleans (times, talkers), for ascending times."""
        speaking = np.zeros((len(time), len(self.names)), bool)
        for name, start, end in self.turns:
            speaking[slice(*np.searchsorted(time, [start, end])), self.names.index(name)] = True
        return speaking

    def active(self, time: np.ndarray) -> np.ndarray:
        """The index of the talker who began last, or NO_ONE, for ascending times."""
        active = np.full(len(time), NO_ONE)
        for name, start, end in self.turns:
            active[slice(*np.searchsorted(time, [start, end]))] = self.names.index(name)
        return active

    @property
    def seats(self) -> dict[str, float]:
        """Each talker's azimuth at time 0, without sway, in the form that a `Tracker` takes."""
        return {
            talker.name: wrap_angle(np.radians(get_azimuth_deg(talker, 0.0)).item())
            for talker in self.scene.talkers
        }

    def _get_talker(self, name: str) -> Talker:
        return self.scene.talkers[self.names.index(name)]


def get_azimuth_deg(talker: Talker, time: float) -> float:
    """A talker's scripted azimuth from the origin, without sway."""
    return float(evaluate_trajectory(talker.azimuth_deg, np.array([time]))[0])
