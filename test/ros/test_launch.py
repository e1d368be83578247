"""The other launch files and nodes, and how they start and stop."""

import signal
from itertools import groupby

import numpy as np
import pytest
import soundfile
from fake_alsa_device import create_fake_alsa_device
from ros.launcher import SHARE_DIRECTORY, NodeSpec, read_launch_file
from ros.probe import get_active_speaker
from std_srvs.srv import Trigger

from robot_audition.io.messages.output_encoder import IS_SPEAKING_TYPE, TRACKED_TYPE
from robot_audition.io.messages.stamps import to_seconds
from robot_audition.ros.simulated_neck import SEATS_DEG, TURN_S
from robot_audition.simulation.files import write_meeting
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Talker

AUDIO = "robot_audition/msg/Audio"


@pytest.mark.parametrize("name", ["robot", "replay", "demo", "look_at", "come_here", "dialogue"])
def test_rviz_starts_only_on_request_with_package_config(name):
    needed = {"recording": "bag"} if name == "replay" else {}
    plain = read_launch_file(f"{name}.launch.xml", **needed)
    shown = read_launch_file(f"{name}.launch.xml", rviz=True, **needed)
    (rviz,) = (node for node in shown if node not in plain)
    assert rviz.arguments == ["-d", str(SHARE_DIRECTORY / "config/robot_audition.rviz")]
    assert (SHARE_DIRECTORY / "config/robot_audition.rviz").is_file()
    # The launcher aborts for a package that is not installed, but not for a missing program.
    assert rviz.package is None and not rviz.is_required


def test_launch_ends_with_its_source_and_not_with_the_tracker():
    nodes = read_launch_file("replay.launch.xml", recording="missing.wav")
    assert [(node.executable, node.is_required) for node in nodes] == [
        ("speaker_tracker", False),
        ("play", True),
    ]


def test_demo_tracks_on_simulated_time_and_exits_on_sigterm(launch, probe):
    speakers, reports = probe.record_topic("speakers"), probe.record_topic("/diagnostics")
    launch("demo.launch.xml", speed=4)
    probe.wait_until(lambda: speakers and len(speakers[-1].speakers) >= 2)
    del reports[:]
    probe.wait_until(probe.get_diagnostic_values)
    own = [each for each in reports if each.status[0].name == "/speaker_tracker"]
    assert 0 < to_seconds(own[-1].header.stamp) < 61
    for name in ("play", "speaker_tracker"):
        assert launch.stop_node(name, signal.SIGTERM) == 0
        assert "Traceback" not in launch.read_log(name)


def test_simulated_neck_converges_on_each_talker(launch, probe):
    joints = probe.record_topic("joint_states", "sensor_msgs/msg/JointState")
    launch("look_at.launch.xml", speed=2)
    steps = round(TURN_S * 50)
    probe.wait_until(lambda: len(joints) >= 4 * steps)
    # The probe may have joined late, so the turns are counted from the neck's rests.
    yaw_deg = np.degrees([each.position[0] for each in joints])
    windows = np.lib.stride_tricks.sliding_window_view(yaw_deg, 50)[::10]
    rests_deg = windows[(np.ptp(windows, axis=1) < 0.5) & (windows[:, 0] != 0), -1]
    miss_deg = np.abs(rests_deg[:, None] - SEATS_DEG)
    assert miss_deg.min(axis=1).max() < 7
    seats = [seat for seat, _ in groupby(miss_deg.argmin(axis=1))]
    assert len(seats) >= len(SEATS_DEG)
    assert set(np.diff(seats) % len(SEATS_DEG)) == {1}


def test_two_namespaces_are_isolated_and_one_publishes_separated_audio(launch, probe, tmp_path):
    for robot, azimuth_deg in (("r1", 35), ("r2", -35)):
        scene = Scene(5, [Talker("Zoë / 1", azimuth_deg)], [("Zoë / 1", 0.4, 5)], rate=48_000)
        write_meeting(simulate(scene), tmp_path / robot)
        probe.record_topic(f"/{robot}/speakers")
    voice = probe.record_topic("/r1/humans/voices/r1_s0/audio", "audio_common_msgs/msg/AudioData")
    frames = probe.record_topic("/tf"), probe.record_topic("/r2/tf", "tf2_msgs/msg/TFMessage")
    probe.record_topic("/diagnostics")
    global_ids = probe.record_topic("/humans/voices/tracked", TRACKED_TYPE)
    global_flags = probe.record_topic("/humans/voices/r1_s0/is_speaking", IS_SPEAKING_TYPE)
    parameters = tmp_path / "parameters.yaml"
    parameters.write_text("/r2/speaker_tracker: {ros__parameters: {global_hri_topics: false}}")
    players = {}
    for robot in ("r1", "r2"):
        files = {"recording": "audio.wav", "pose": "gyro.csv", "seats": "seats.yaml"}
        topics = {"audio": "microphones/raw", "tf": "/tf" if robot == "r1" else "tf"}
        topics["separate"] = robot == "r1"
        files = {key: tmp_path / robot / name for key, name in files.items()}
        tracker, players[robot] = read_launch_file(
            "replay.launch.xml", namespace=robot, params=parameters, **files, **topics
        )
        launch.start_node(tracker)
    for robot, play in players.items():
        probe.wait_for_node(f"/{robot}/speaker_tracker")
        launch.start_node(play)

    for robot, azimuth_deg in (("r1", 35), ("r2", -35)):
        received = probe.messages[f"/{robot}/speakers"]
        probe.wait_until(
            lambda received=received: received and to_seconds(received[-1].header.stamp) > 4.8
        )
        state = [each for each in received if get_active_speaker(each)][-1]
        assert state.header.frame_id == f"{robot}_audition_room"
        assert get_active_speaker(state).name == "Zoë / 1"
        assert np.degrees(get_active_speaker(state).azimuth) == pytest.approx(azimuth_deg, abs=7)
    for robot, tree in zip(("r1", "r2"), frames, strict=True):
        children = {link.child_frame_id for each in tree for link in each.transforms}
        assert children == {f"{robot}_audition_room", f"voice_{robot}_s0"}

    assert {name for each in global_ids for name in each.ids} == {"r1_s0"}
    probe.wait_until(lambda: any(each.data for each in global_flags), 30)

    probe.wait_until(lambda: len(voice) > 20)
    separated = np.frombuffer(b"".join(bytes(each.data) for each in voice), "<i2") / 32768
    ear = soundfile.read(tmp_path / "r1/audio.wav")[0][::3, 0]
    segment = separated[len(separated) // 2 :][:8000]
    energy = np.convolve(ear**2, np.ones(len(segment)), "valid") * (segment @ segment)
    assert np.max(np.correlate(ear, segment) / np.sqrt(energy)) > 0.7
    assert probe.call_service("/r2/speaker_tracker/reset", Trigger).success


def test_capture_publishes_sound_card_samples(launch, probe, tmp_path):
    ramp = np.linspace(0, 0.5, 60 * 16_000, dtype=np.float32)
    audio = probe.record_topic("audio", AUDIO)
    *_, capture = read_launch_file("robot.launch.xml", capture=True, device="virtual", rate=16_000)
    launch.start_node(capture, create_fake_alsa_device(tmp_path, np.column_stack([ramp, -ramp])))
    probe.wait_until(lambda: len(audio) > 30)
    assert (audio[0].rate, audio[0].channels, audio[0].header.frame_id) == (16_000, 2, "head")
    samples = np.concatenate([each.samples for each in audio]).reshape(-1, 2)
    first = ramp.searchsorted(samples[0, 0])
    np.testing.assert_array_equal(samples[:, 0], ramp[first : first + len(samples)])
    np.testing.assert_array_equal(samples[:, 1], -samples[:, 0])


def test_capture_reports_missing_card_and_unknown_parameter_then_finds_the_card(
    launch, probe, tmp_path
):
    probe.record_topic("/diagnostics")
    launch.run_executable(
        "capture",
        create_fake_alsa_device(tmp_path, np.zeros((160_000, 2))),
        device="usb",
        chanels=4,
    )
    assert "virtual" in probe.wait_for_problem("sound_card", "/capture")
    assert "'channels'" in probe.wait_for_problem("unknown_parameter", "/capture")
    audio = probe.record_topic("audio", AUDIO)
    configuration = (tmp_path / "alsa.conf").read_text() + 'pcm.usb "virtual"\n'
    (tmp_path / "new.conf").write_text(configuration)
    (tmp_path / "new.conf").replace(tmp_path / "alsa.conf")
    probe.wait_until(lambda: audio, 60)
    probe.wait_until(lambda: "usb" in probe.get_diagnostic_values("/capture")["card"], 60)


@pytest.mark.parametrize(
    ("executable", "parameters", "words"),
    [
        ("speaker_tracker", {"particles": 3}, "10 to"),
        ("speaker_tracker", {"seats": "/nowhere/seats.yaml"}, "/nowhere/seats.yaml"),
        ("play", {"speed": "fast"}, "a number"),
        ("play", {"recording": "/nowhere/a.wav"}, "/nowhere/a.wav"),
    ],
)
def test_invalid_parameter_exits_with_one_line_error(launch, executable, parameters, words):
    launch.start_node(NodeSpec(executable, parameters=[parameters]))
    assert launch.stop_node(executable, how=None) == 1
    (line,) = launch.read_log(executable).splitlines()
    assert words in line
