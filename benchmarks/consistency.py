"""False alarms, detection rates and CPU time of the consistency check, on simulated meetings."""

import argparse
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "test"))
from consistency_runner import HEAD, SQUARE, check_recording
from method_spy import record_method_inputs

from robot_audition.errors import InputError
from robot_audition.settings.tracker import TrackerSettings
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.random_scene import random_scene
from robot_audition.tracking.consistency.check import ConsistencyCheck
from robot_audition.tracking.inputs import AudioChunk
from robot_audition.tracking.method import Frames
from robot_audition.tracking.stream.correction import Correction

SCENES = {
    "panel": {},
    "all round": {"spread_deg": 360, "head": "wander"},
    "still head": {"head": "still", "overlap": 0.4},
    "one walker, followed": {"talkers": 1, "walkers": 1, "head": "follow", "motor_db": -5},
    "walkers and sounds": {"talkers": 3, "walkers": 3, "sound_count": 10},
    "driving and talking": {"talkers": 3, "drive": True, "dialogue": True, "spread_deg": 300},
}


def inject_faults(meeting):
    """Return each fault's audio and pose, and the text that its message must contain."""
    audio, yaw, gyro = meeting.audio, meeting.yaw(), meeting.gyro()
    count, half = audio.shape[1], len(audio) // 2
    off_axis = replace(gyro, value=0 * gyro.value, off_axis_rate=np.outer(gyro.value, [0, -1]))
    rotated = np.concatenate([audio[:half], np.roll(audio[half:], 1, axis=1)])
    faults = {
        "inverted channel": (audio * ([1, -1] + [1] * (count - 2)), yaw, "inverted"),
        "gyro in deg/s": (audio, replace(gyro, value=np.degrees(gyro.value)), "57 times more"),
        "radians as degrees": (audio, replace(yaw, value=np.radians(yaw.value)), "57 times less"),
        "gyro reversed": (audio, meeting.gyro(scale=-1), "wrong way"),
        "gyro doubled": (audio, meeting.gyro(scale=2), "0.5 times"),
        "gyro about y": (audio, off_axis, "y axis"),
        "pose 0.45 s late": (audio, replace(yaw, time=yaw.time + 0.45), "s late"),
        "pose 8 s late": (audio, replace(yaw, time=yaw.time + 8), "does not follow"),
        "order rotates half-way": (rotated, yaw, "order rotates"),
    }
    if count > 2:
        skewed = np.column_stack([np.roll(audio[:, 0], 1), audio[:, 1:]])
        faults["two channels swapped"] = audio[:, [0, 1, 3, 2]], yaw, "not in the order"
        faults["one sample of skew"] = skewed, yaw, "sample"
    return faults


def collect_messages(audio, microphones, *motion, seats=None):
    try:
        return " ".join(check_recording(audio, microphones, *motion, seats=seats)[1].values())
    except InputError as error:
        return str(error)


def measure_cpu_ms_per_s(meeting):
    microphones, rate = meeting.scene.microphones, meeting.scene.rate
    spy = record_method_inputs(meeting.inputs("gyro"), None, microphones)
    samples, table = spy.samples, spy.frames.table
    channels = range(microphones.count)
    times_s = []
    for _ in range(5):
        start_s = time.thread_time()
        check = ConsistencyCheck(microphones, rate, channels, {}, TrackerSettings(), Correction())
        for second in range(len(table) // 100 - 1):
            block = samples[rate // 100 + second * rate :][:rate]
            check.process_block(block, Frames.from_table(table[second * 100 :][:100]))
        check.finish()
        times_s.append(time.thread_time() - start_s)
    return 1000 * min(times_s) / meeting.scene.duration_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first of --seeds")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--duration", type=float, default=120.0)
    options = parser.parse_args()
    for rig_name, microphones in {"head": HEAD, "square": SQUARE}.items():
        run_count, alarm_count, detected = 0, 0, Counter()
        for seed in range(options.seed, options.seed + options.seeds):
            for scene_name, keywords in SCENES.items():
                scene = random_scene(
                    options.duration, seed=seed, microphones=microphones, **keywords
                )
                meeting = simulate(scene)
                for kind in ("yaw", "gyro"):
                    motion = [i for i in meeting.inputs(kind) if not isinstance(i, AudioChunk)]
                    seats = meeting.truth.seats
                    run_count += 1
                    if message := collect_messages(
                        meeting.audio, microphones, *motion, seats=seats
                    ):
                        alarm_count += 1
                        print(f"  false alarm in {scene_name}, seed {seed}, {kind}: {message}")
                if scene_name == "panel":
                    panel = meeting
                    for name, (audio, pose, expected) in inject_faults(meeting).items():
                        detected[name] += expected in collect_messages(audio, microphones, pose)
        print(f"{rig_name}: {alarm_count} false alarms in {run_count} runs")
        print(f"  CPU: {measure_cpu_ms_per_s(panel):.2f} ms per second of audio")
        for name, count in detected.items():
            print(f"  {name}: named in {count} of {options.seeds}")


if __name__ == "__main__":
    main()
