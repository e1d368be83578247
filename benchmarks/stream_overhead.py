"""CPU time that the Tracker spends on buffering and checking its input, with a null method."""

import argparse
import resource
import sys
import time
from pathlib import Path

import numpy as np

from robot_audition.settings.stream import StreamSettings
from robot_audition.settings.tracker import TrackerSettings
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.random_scene import random_scene
from robot_audition.tracking.inputs import AudioChunk, Motion, Playback, Position, RobotSpeaking
from robot_audition.tracking.outputs import Update
from robot_audition.tracking.tracker import Tracker

DURATION_S, REPEAT_COUNT = 60, 5
FRAME_COUNT = 100 * DURATION_S


class NullMethod:
    def __init__(self, setup):
        pass

    def step(self, samples, frames):
        return Update()


def measure_frame_us(items, check_consistency):
    """The lowest CPU time of the repeats, in microseconds for each 10 ms frame."""
    settings = TrackerSettings(stream=StreamSettings(check_consistency=check_consistency))
    durations_s = []
    for _ in range(REPEAT_COUNT):
        tracker = Tracker(settings, expect_motion=True, method=NullMethod)
        start = time.process_time()
        for item in items:
            tracker.push(item)
        durations_s.append(time.process_time() - start)
    return min(durations_s) / FRAME_COUNT * 1e6


def measure_memory(meeting, hour_count):
    """Print the memory in use while the meeting repeats with every kind of input."""
    tracker, gyro = Tracker(expect_motion=True, method=NullMethod), meeting.gyro()
    gyro_time, rate = gyro.time[gyro.time < DURATION_S], gyro.value[gyro.time < DURATION_S]
    silence = np.zeros(len(meeting.audio), np.float32)
    for minute in range(60 * hour_count):
        start = float(minute * DURATION_S)
        tracker.push(
            Motion("gyro", start + gyro_time, rate),
            Position(start + gyro_time, np.column_stack([np.sin(gyro_time)] * 3)),
            Playback(silence, meeting.scene.rate, start),
            RobotSpeaking(start, False),
            AudioChunk(meeting.audio, meeting.scene.rate, start),
        )
        if (minute + 1) % 60 == 0:
            page_count = int(Path("/proc/self/statm").read_text().split()[1])
            resident_mb = page_count * resource.getpagesize() / 1e6
            blocks = sys.getallocatedblocks()
            print(f"hour {(minute + 1) // 60}: {resident_mb:.0f} MB, {blocks} Python allocations")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, help="measure memory over this many hours instead")
    hour_count = parser.parse_args().hours
    meeting = simulate(random_scene(DURATION_S, talkers=4, seed=1))
    if hour_count:
        measure_memory(meeting, hour_count)
        return
    yaw = meeting.yaw()
    times = np.arange(FRAME_COUNT) / 100
    values = np.interp(times, yaw.time, yaw.value)
    audio = [item for item in meeting.inputs(None, chunk_s=0.01) if isinstance(item, AudioChunk)]
    scalars = [Motion("yaw", *sample) for sample in np.column_stack([times, values]).tolist()]
    arrays = [Motion("yaw", times[[index]], values[[index]]) for index in range(FRAME_COUNT)]
    positions = [Position(stamp, (0.1 * stamp, 0.0, 1.0)) for stamp in times.tolist()]
    cases = {
        "10 ms chunks, scalar Motion": zip(scalars, audio, strict=True),
        "10 ms chunks, array Motion": zip(arrays, audio, strict=True),
        "10 ms chunks, scalar Motion and Position": zip(scalars, positions, audio, strict=True),
        "4 s chunks": [meeting.inputs(yaw, chunk_s=4)],
    }
    print(f"{'us for each frame':42} buffers and channel health   with the consistency check")
    for name, groups in cases.items():
        items = [item for group in groups for item in group]
        unchecked_us, checked_us = (measure_frame_us(items, check) for check in (False, True))
        print(f"{name:42} {unchecked_us:26.1f} {checked_us:28.1f}")


if __name__ == "__main__":
    main()
