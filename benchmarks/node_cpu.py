"""The tracker node's CPU beside an empty node's, and its latency, in real time.

    scripts/with-ros python benchmarks/node_cpu.py [SECONDS] [CASE_INDEX ...]

Both nodes run at once and get the same 100 audio and 200 IMU messages a second. The latency runs
from just before a chunk is published to the arrival of the `speakers` message that it completes.
"Growth" compares the memory in the last third of the run with the first, after the settling time.
"""

import os
import subprocess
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
from ros.probe import Probe, encode_robot_messages

from robot_audition.io.messages.stamps import to_seconds
from robot_audition.io.microphone_file import load_microphones
from robot_audition.ros.base.messages import build_message
from robot_audition.ros.base.rate_limiter import RateLimiter
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.random_scene import random_scene
from robot_audition.tracking.method import FRAME_S, LOOKAHEAD_FRAMES

START_S, SETTLE_S = 1000.0, 5.0
POLL_PERIOD = 300  # messages sent between two polls of the probe
MAIN_TOPICS = ("speakers", "turns", "look_at", "humans/voices/tracked")
ALL_TOPICS = (*MAIN_TOPICS, "speaker_poses", "sound_events", "markers", "/tf")
CASES = {  # the sample rate, the parameters, and the topics that have a subscriber
    "16 kHz, main topics": (16_000, {}, MAIN_TOPICS),
    "16 kHz, all topics": (16_000, {}, ALL_TOPICS),
    "48 kHz, main topics": (48_000, {}, MAIN_TOPICS),
    "48 kHz, 4 microphones, main topics": (48_000, {"mics": "nao-v6"}, MAIN_TOPICS),
    "16 kHz, main topics and utterances": (
        16_000,
        {"separate": True},
        (*MAIN_TOPICS, "utterances"),
    ),
}
EMPTY_NODE = """
import rclpy
from rclpy.qos import QoSProfile, ReliabilityPolicy
from robot_audition.msg import Audio
from sensor_msgs.msg import Imu
rclpy.init()
node = rclpy.create_node("empty")
qos = QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT)
node.create_subscription(Audio, "audio", lambda message: None, qos)
node.create_subscription(Imu, "imu", lambda message: None, qos)
rclpy.spin(node)
"""


def measure_case(duration_s, rate, parameters, topics):
    microphones = load_microphones(parameters.get("mics"))
    meeting = simulate(random_scene(duration_s, 4, seed=30, rate=rate, microphones=microphones))
    inputs = meeting.inputs(meeting.gyro(rate_hz=200), start=START_S)
    messages = encode_robot_messages(inputs, "head", 0.01)
    empty_node = subprocess.Popen([sys.executable, "-c", EMPTY_NODE], cwd=tempfile.gettempdir())
    try:
        with (
            tempfile.TemporaryDirectory() as directory,
            Probe() as probe,
            Launcher(Path(directory), quiet=True) as launch,
        ):
            probe.register_launcher(launch)
            tracker_node = launch.run_executable("speaker_tracker", **parameters)
            processes = [psutil.Process(node.pid) for node in (tracker_node, empty_node)]
            for topic in topics:
                probe.record_topic(topic)
            probe.advertise_topics({each.topic: each.type_name for each in messages}, wait=False)
            probe.wait_until(lambda: probe.node.count_subscribers("audio") == 2)
            time.sleep(1)
            send_times, usage = send_messages(probe, messages, processes)
    finally:
        empty_node.kill()
        empty_node.wait()

    wall_s, node_s, empty_s, _ = usage[-1] - usage[0]
    frame_times = (to_seconds(each.header.stamp) - START_S for each in probe.messages["speakers"])
    request_times = [send_times[round(each / FRAME_S) + LOOKAHEAD_FRAMES] for each in frame_times]
    latency_ms = 1000 * np.subtract(probe.received["speakers"], request_times)
    third = len(usage) // 3
    return (
        *(100 * node_s / wall_s, 100 * empty_s / wall_s, 100 * (node_s - empty_s) / wall_s),
        *np.percentile(latency_ms, [50, 99, 100]),
        usage[-1, 3],
        usage[-third:, 3].mean() - usage[:third, 3].mean(),
    )


def send_messages(probe, messages, processes):
    """Publish in real time.

    Returns each audio chunk's send time by its end frame, and a row each second of wall time,
    the CPU seconds of both `processes`, and the first one's resident megabytes.
    """
    built = [build_message(each.type_name, each.fields) for each in messages]
    rate_limiter, send_times, usage = RateLimiter(1.0, threading.Event()), {}, []
    for index, (message, content) in enumerate(zip(messages, built, strict=True)):
        rate_limiter.wait_until(message.time)
        if message.topic == "audio":
            send_times[round((message.time - START_S) / FRAME_S)] = time.time()
        probe.publish_message(message.topic, content)
        if index % POLL_PERIOD == 0:
            probe.poll_messages()
            if message.time > START_S + SETTLE_S:
                cpu_s = [sum(process.cpu_times()[:2]) for process in processes]
                usage.append([time.monotonic(), *cpu_s, processes[0].memory_info().rss / 1e6])
    probe.poll_messages()
    return send_times, np.array(usage)


def main():
    duration_s = float(sys.argv[1]) if len(sys.argv) > 1 else 60.0
    cases = list(CASES.items())
    rclpy.init()
    print(
        "| Case | Node, % of a core | Empty node | Difference | Latency, ms: median | 99% | max "
        "| MB | Growth, MB | Load |"
    )
    for name, case in [cases[int(index)] for index in sys.argv[2:]] or cases:
        figures = *measure_case(duration_s, *case), os.getloadavg()[0]
        print(f"| {name} |", " | ".join(f"{each:.1f}" for each in figures), "|", flush=True)


if __name__ == "__main__":
    main()
