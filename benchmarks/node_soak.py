"""Half an hour through the real tracker node, faster than real time, with faults.

    scripts/with-ros python benchmarks/node_soak.py [MINUTES] [SPEED]

SPEED is an upper limit: on a busy machine the sender waits while the node is MOST_AHEAD_S behind.
Throughout, 5% of all messages are dropped and IMU messages come up to 60 ms late, out of order.
Each of FAULTS ends a second into a long turn. Tracking is back to normal once the main talker's
direction from the head is within 10 degrees in 80% of the frames of half a second.
"""

import heapq
import os
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import rclpy

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from ros.launcher import Launcher
from ros.probe import Probe, encode_robot_messages, get_active_speaker

from robot_audition.geometry import wrap_angle
from robot_audition.io.messages.stamps import create_header, to_seconds
from robot_audition.ros.base.rate_limiter import RateLimiter
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.random_scene import random_scene

START_S, JUMP_S = 100_000.0, 50_000.0
MAX_LEAD_S = 6.0  # more than the longest silence of the audio
DROPPED, JITTER_S, LATE_S = 0.05, 0.06, 0.6
TYPES = {"imu": "sensor_msgs/msg/Imu", "audio": "robot_audition/msg/Audio"}
FAULTS = {  # how long each lasts, and the publishers that are gone meanwhile
    "poses 0.6 s late": (10, ()),
    "IMU publisher restarted": (5, ("imu",)),
    "audio publisher restarted": (3, ("audio",)),
    "both publishers restarted": (3, ("imu", "audio")),
    "jump back in time": (0, ()),
}


def schedule_faults(truth, duration_s):
    """When each fault ends."""
    starts = np.array([start for _, start, end in truth.turns if end - start > 4])
    requested = np.linspace(0, duration_s, len(FAULTS) + 2)[1:-1]
    return dict(zip(FAULTS, starts[starts.searchsorted(requested)] + 1, strict=True))


def iter_faulty_messages(meeting, ends):
    """(when it is sent, the message, the publishers that are gone), in order."""
    rng, waiting, number = np.random.default_rng(0), [], 0
    inputs = meeting.inputs("gyro")
    for motion, chunk in zip(inputs, inputs, strict=False):
        for message in encode_robot_messages([motion, chunk]):
            stamp = message.time - 0.02 * (message.topic == "audio")
            now = [name for name, end in ends.items() if end - FAULTS[name][0] <= stamp < end]
            delay = rng.uniform(0, JITTER_S) + LATE_S * ("poses 0.6 s late" in now)
            zero = START_S - JUMP_S * (stamp >= ends["jump back in time"])
            message.fields["header"] = create_header(zero + stamp, "head")
            if rng.random() > DROPPED:
                due, number = message.time + delay * (message.topic == "imu"), number + 1
                heapq.heappush(waiting, (due, number, message))
        while waiting and waiting[0][0] <= chunk.time + 1:
            due, _, message = heapq.heappop(waiting)
            gone = [FAULTS[n][1] for n, end in ends.items() if end - FAULTS[n][0] <= due < end]
            yield due, message, sum(gone, ())


def run_soak(meeting, ends, speed, probe, node):
    """Each frame's time, main talker's direction and speaker count, and each minute's memory."""
    frames, megabytes, offered = [], [], set(TYPES)
    speakers, rate_limiter = probe.record_topic("speakers"), RateLimiter(speed, threading.Event())
    probe.record_topic("/diagnostics")
    probe.advertise_topics(TYPES)
    for number, (due, message, gone) in enumerate(iter_faulty_messages(meeting, ends)):
        rate_limiter.wait_until(due)
        for topic in offered & set(gone):
            probe.destroy_publisher(topic)
        if back := set(TYPES) - offered - set(gone):
            probe.advertise_topics({topic: TYPES[topic] for topic in back}, wait=False)
        offered = set(TYPES) - set(gone)
        if message.topic in offered:
            probe.send_message(message)
        if number % 150 == 0:
            probe.poll_messages()
            for state in speakers:
                estimated = (
                    get_active_speaker(state).relative_azimuth
                    if get_active_speaker(state)
                    else np.nan
                )
                frames.append(
                    (to_seconds(state.header.stamp) % JUMP_S, estimated, len(state.speakers))
                )
            speakers.clear()
            if frames and due - frames[-1][0] > MAX_LEAD_S:
                probe.wait_until(lambda: speakers, 30)
        if due >= 60 * (len(megabytes) + 1) - 1:
            megabytes.append(node.memory_info().rss / 1e6)
    return np.array(frames).T, megabytes


def main():
    duration_min, speed = [*map(float, sys.argv[1:]), *(30, 8)[len(sys.argv) - 1 :]]
    meeting = simulate(random_scene(60 * duration_min, 4, seed=31, overlap=0))
    truth, ends = meeting.truth, schedule_faults(meeting.truth, 60 * duration_min)
    rclpy.init()
    with tempfile.TemporaryDirectory() as directory, Probe() as probe:
        with Launcher(Path(directory), quiet=True) as launch:
            probe.register_launcher(launch)
            node = psutil.Process(launch.run_executable("speaker_tracker").pid)
            probe.wait_until(lambda: probe.node.count_publishers("speakers"))
            began, cpu_s = time.monotonic(), sum(node.cpu_times()[:2])
            (timestamp, estimated, count), megabytes = run_soak(meeting, ends, speed, probe, node)
            wall_s = time.monotonic() - began
            launch.assert_nodes_running()
            cpu_s = sum(node.cpu_times()[:2]) - cpu_s
        values = [v for report in probe.messages["/diagnostics"] for v in report.status[0].values]

    who = truth.active(timestamp)
    true = np.array([truth.azimuth(name, timestamp) for name in truth.names])[who, range(len(who))]
    right = np.abs(wrap_angle(estimated - true + truth.yaw(timestamp))) < np.radians(10)
    waited_s = max(float(each.value) for each in values if each.key == "longest_wait_s")
    print(f"{duration_min:g} minutes in {wall_s:.0f} s, at a load of {os.getloadavg()[1]:.1f}")
    print(f"The node's CPU: {cpu_s:.0f} s")
    print(f"Frames published: {len(timestamp)} of {round(6000 * duration_min)}")
    print(f"Frames of speech with the right direction: {100 * right[who >= 0].mean():.1f}%")
    print(f"Longest wait in the queue: {waited_s:.2f} s")
    print("Memory each minute, MB:", *(f"{each:.0f}" for each in megabytes))
    print("Diagnostics named:", *sorted({v.key for v in values if v.value.endswith(".")}))
    print("| Fault | Normal again after, s | Speakers before | A minute later |")
    for name, end in ends.items():
        after = (timestamp >= end) & (timestamp < end + 60)
        normal = np.convolve(right[after], np.ones(50) / 50, "valid") >= 0.8
        back_s = timestamp[after][normal.argmax()] - end if normal.any() else np.inf
        before = count[timestamp < end - FAULTS[name][0] - 1][-1]
        print(f"| {name} | {back_s:.2f} | {before:.0f} | {count[after][-1]:.0f} |")


if __name__ == "__main__":
    main()
