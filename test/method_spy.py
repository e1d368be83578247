"""A tracking method that only records what the Tracker gives it."""

import numpy as np

from robot_audition.tracking.inputs import AudioChunk, Motion
from robot_audition.tracking.method import END, Frames
from robot_audition.tracking.outputs import Meeting, Update
from robot_audition.tracking.tracker import Tracker


class MethodSpy:
    def __init__(self, setup):
        self.steps, self.sample_count = [], 0

    def step(self, samples, frames):
        assert samples.dtype == np.float32 and len(samples) == frames.end[-1]
        table = frames.table.copy()
        table[:, END] += self.sample_count
        self.steps.append((samples, Frames.from_table(table)))
        self.sample_count += len(samples)
        return Update()

    def finish(self):
        return Update(), Meeting([], [])

    @property
    def samples(self):
        return np.concatenate([samples for samples, _ in self.steps])

    @property
    def frames(self):
        return Frames.from_table(np.concatenate([frames.table for _, frames in self.steps]))


def create_spy_tracker(*args, **options):
    """A tracker, and a list that gets a MethodSpy for each pass."""
    passes = []

    def create_spy(setup):
        passes.append(MethodSpy(setup))
        return passes[-1]

    return Tracker(*args, method=create_spy, **options), passes


def record_method_inputs(items, *args, **options):
    """The MethodSpy of the last pass over `items`."""
    tracker, passes = create_spy_tracker(*args, **options)
    for item in items:
        tracker.push(item)
    tracker.finish()
    return passes[-1]


def generate_noise(seconds, rate=16000, channels=2, seed=0):
    shape = round(seconds * rate), channels
    return np.random.default_rng(seed).normal(0, 0.05, shape).astype(np.float32)


def split_into_chunks(samples, size, rate=16000, start=0.0):
    return [
        AudioChunk(samples[first : first + size], rate, start + first / rate)
        for first in range(0, len(samples), size)
    ]


def split_motion_samples(kind, time, value):
    return [Motion(kind, time[i : i + 1], value[i : i + 1]) for i in range(len(time))]


def sort_by_arrival_time(audio, motion, pose_late_s=0.0):
    def get_arrival_time(item):
        if isinstance(item, Motion):
            return item.time[-1] + pose_late_s
        return item.time + len(item.samples) / item.rate

    return sorted([*motion, *audio], key=get_arrival_time)


def assert_same_frames(one, other, count=None):
    for column, (actual, expected) in enumerate(zip(one.table.T, other.table.T, strict=True)):
        np.testing.assert_array_equal(actual[:count], expected[:count], err_msg=f"column {column}")
