"""A tracking method that reports a simulated meeting's ground truth."""

import numpy as np

from robot_audition.tracking.outputs import MAX_SOUNDS, Meeting, Speaker, States, Update


def create_oracle(truth, confirmation_s=0.0):
    """Return a `Tracker`'s `method`. A talker is listed `confirmation_s` into their first turn."""
    names = list(dict.fromkeys(turn.name for turn in truth.turns))
    first_times = [min(turn.start for turn in truth.turns if turn.name == n) for n in names]

    def create_states(time, robot_speaking, count):
        def stack_columns(get_values):
            return np.reshape([get_values(name, time) for name in names[:count]], (-1, len(time))).T

        def is_speaking(name, time):
            turns = [turn for turn in truth.turns if turn.name == name]
            return sum(1.0 * (turn.start <= time) * (time < turn.end) for turn in turns)

        sound_azimuth, zeros = (
            np.full((len(time), MAX_SOUNDS), np.nan),
            np.zeros((len(time), count)),
        )
        sound_azimuth[:, : len(truth.scene.sounds)] = [
            np.radians(sound.azimuth_deg) for sound in truth.scene.sounds
        ]
        return States(
            tuple(Speaker(index, name) for index, name in enumerate(names[:count])),
            time,
            truth.yaw(time),
            np.zeros(len(time), int),
            stack_columns(truth.azimuth),
            zeros,
            stack_columns(is_speaking),
            zeros,
            elevation=stack_columns(truth.get_elevation),
            robot_speaking=robot_speaking,
            sound_azimuth=sound_azimuth,
        )

    class Oracle:
        def __init__(self, setup):
            pass

        def step(self, samples, frames):
            counts = sum(frames.time >= start + confirmation_s for start in first_times)
            blocks = ((counts == count, count) for count in np.unique(counts))
            return Update(
                [create_states(frames.time[b], frames.robot_speaking[b], n) for b, n in blocks]
            )

        def finish(self):
            return Update(), Meeting([], [])

    return Oracle
