"""One tracker process, reset before each test, fed as drivers would feed it."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from ros.launcher import Launcher
from ros.probe import (
    Probe,
    count_differences,
    encode_robot_messages,
    get_active_speaker,
    split_passes,
)
from std_srvs.srv import Trigger

from robot_audition.io.messages.output_encoder import Message
from robot_audition.io.messages.stamps import create_header, to_seconds
from robot_audition.ros.base.messages import import_service_class
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Sound, Talker
from robot_audition.simulation.speech_corpus import load_speech_sample
from robot_audition.tracking.inputs import AudioChunk

START, RATE = 1000.0, 16_000
LEFT = np.radians(40)


@pytest.fixture(scope="module")
def tracker(tmp_path_factory):
    with Launcher(tmp_path_factory.mktemp("tracker")) as launch:
        launch("robot.launch.xml")
        yield launch


@pytest.fixture
def probe(tracker):
    with Probe() as probe:
        probe.register_launcher(tracker)
        assert probe.call_service("/speaker_tracker/reset", Trigger).success
        for topic in ("speakers", "turns", "markers", "look_at", "/diagnostics"):
            probe.record_topic(topic)
        probe.wait_until(probe.is_connected)
        yield probe


@cache
def simulate_talker(duration_s=3.0, until_s=None, **more):
    """Someone at LEFT."""
    turns = [("A", 0.4, until_s or duration_s)]
    return simulate(Scene(duration_s, [Talker("A", np.degrees(LEFT))], turns, **more))


def encode_audio_messages(meeting):
    return encode_robot_messages(meeting.inputs(None, start=START))


def get_last_talker(probe):
    return next(filter(None, map(get_active_speaker, reversed(probe.messages["speakers"]))))


def get_speaking_markers(markers):
    return [each for each in markers.markers if each.ns == "speaking" and each.action == each.ADD]


@pytest.mark.parametrize("side", [1, -1])
def test_leading_channel_sets_azimuth_sign(probe, side):
    speech = np.r_[np.zeros(RATE // 2), 0.03 * load_speech_sample(0).samples[: 3 * RATE]]
    ears = np.column_stack([speech[5:], speech[:-5]])[:, ::side]
    ears += np.random.default_rng(0).normal(0, 1e-4, ears.shape)
    probe.stream_messages(encode_robot_messages([AudioChunk(ears, RATE, START)]))
    speaker = get_last_talker(probe)
    assert 15 < side * np.degrees(speaker.azimuth) < 50
    assert speaker.relative_azimuth == pytest.approx(speaker.azimuth)
    ball = [each for array in probe.messages["markers"] for each in get_speaking_markers(array)][-1]
    for point in (ball.pose.position, probe.messages["look_at"][-1].point):
        assert np.arctan2(point.y, point.x) == pytest.approx(speaker.azimuth, abs=np.radians(5))


def test_speaker_is_inactive_within_one_second_of_speech_end(probe):
    probe.stream_messages(encode_audio_messages(simulate_talker(4.5, until_s=2.5)))
    received = [
        to_seconds(each.header.stamp)
        for each in probe.messages["speakers"]
        if get_active_speaker(each)
    ]
    assert 2 < received[-1] - START < 3.5
    assert not get_speaking_markers(probe.messages["markers"][-1])


def test_audio_timeout_publishes_silence_and_closes_turn(probe):
    probe.stream_messages(encode_audio_messages(simulate_talker()))
    turn = probe.wait_until(lambda: probe.messages["turns"], 30)[-1]
    assert to_seconds(turn.end) - START == pytest.approx(3, abs=0.3)
    probe.wait_until(lambda: not get_active_speaker(probe.messages["speakers"][-1]), 30)
    probe.wait_until(lambda: not get_speaking_markers(probe.messages["markers"][-1]), 30)
    assert probe.messages["speakers"][-1].speakers
    shown = [each for array in probe.messages["markers"] for each in get_speaking_markers(array)]
    assert shown and all(0 < to_seconds(each.lifetime) <= 1 for each in shown)
    assert "/audio. It has stopped" in probe.wait_for_problem("no_audio")
    assert probe.get_diagnostic_values()["level"] == DiagnosticStatus.ERROR


def test_robot_speech_creates_no_speaker(probe):
    messages = encode_robot_messages(
        simulate(Scene(4, robot_turns=[(0.5, 3.5)])).inputs(None, start=START)
    )
    probe.advertise_topics({"robot_speaking": "std_msgs/msg/Bool"})
    probe.stream_messages(messages)
    assert not any(each.speakers for each in probe.messages["speakers"])


def test_audio_gaps_and_imu_outage_are_reported_and_tracking_continues(probe):
    meeting = simulate_talker(9.0, yaw_deg=((0.5, 0), (1.5, 25)))
    lost = np.random.default_rng(0).random(10_000) < 0.05
    lost[:10] = False
    messages = [
        message
        for message, is_lost in zip(
            encode_robot_messages(meeting.inputs("gyro", start=START)), lost, strict=False
        )
        if (not is_lost if message.topic == "audio" else not 2 < message.time - START < 7)
    ]
    probe.stream_messages(messages)
    assert "missing" in probe.wait_for_problem("audio_gaps")
    assert "pose is missing" in probe.wait_for_problem("no_pose")
    time = np.unique([to_seconds(each.header.stamp) for each in probe.messages["speakers"]])
    np.testing.assert_allclose(time - START, np.arange(len(time)) / 100, atol=1e-3)
    assert get_last_talker(probe).relative_azimuth == pytest.approx(LEFT - np.radians(25), abs=0.12)
    assert len(probe.messages["speakers"][-1].speakers) == 1


def test_backward_time_jump_restarts_tf_and_reproduces_first_pass(probe):
    messages = encode_robot_messages(
        simulate_talker(yaw_deg=((0.5, 10), (1.5, 35))).inputs("yaw", start=START)
    )
    received = probe.messages["speakers"]
    probe.stream_messages(messages)
    probe.stream_messages(messages)
    first, second = split_passes(received)
    assert count_differences(first[:250], second[:250]) == 0
    assert np.degrees(second[249].head_yaw) == pytest.approx(35, abs=2)


def test_missing_transform_problem_lists_frames(probe):
    link = {"child_frame_id": "base_link"}
    moving = [
        Message(
            "/tf",
            "tf2_msgs/msg/TFMessage",
            t,
            {"transforms": [{**link, "header": create_header(t, "world")}]},
        )
        for t in START + np.arange(30) / 10
    ]
    probe.stream_messages(
        sorted(encode_audio_messages(simulate_talker()) + moving, key=lambda message: message.time)
    )
    message = probe.wait_for_problem("no_transform")
    assert all(name in message for name in ("'odom'", "'head'", "base_link, world"))


def test_missing_pose_reports_no_pose_and_ignores_own_frames(probe):
    probe.stream_messages(encode_audio_messages(simulate_talker()))
    probe.wait_until(lambda: "pose_source" in probe.get_diagnostic_values().get("no_pose", ""))
    assert "no_transform" not in probe.get_diagnostic_values()


TURNED = {"z": np.sin(0.25), "w": np.cos(0.25)}  # by half a radian
POSES = {
    "head_pose": ("geometry_msgs/msg/PoseStamped", {"pose": {"orientation": TURNED}}),
    "odom": ("nav_msgs/msg/Odometry", {"pose": {"pose": {"orientation": TURNED}}}),
    "joint_states": ("sensor_msgs/msg/JointState", {"name": ["HeadYaw"], "position": [0.5]}),
}


@pytest.mark.parametrize("topic", POSES)
def test_each_pose_topic_sets_head_yaw(probe, topic):
    type_name, fields = POSES[topic]
    poses = [
        Message(topic, type_name, time, {"header": create_header(time, "odom"), **fields})
        for time in START + np.arange(150) / 50
    ]
    probe.stream_messages(
        sorted(poses + encode_audio_messages(simulate_talker()), key=lambda message: message.time)
    )
    assert get_last_talker(probe).azimuth == pytest.approx(LEFT + 0.5, abs=0.12)
    assert get_last_talker(probe).relative_azimuth == pytest.approx(LEFT, abs=0.12)


def encode_audio_common(start, end, pcm):
    return {"header": create_header(start), "audio": {"data": pcm.view(np.uint8)}}


def encode_audio_utils(start, end, pcm):
    layout = {"format": "signed_16", "channel_count": 2, "sampling_frequency": RATE}
    return {"header": create_header(end), **layout, "data": pcm.view(np.uint8)}


def encode_naoqi(start, end, pcm):
    return {"header": create_header(end), "frequency": RATE, "channel_map": [0, 2], "data": pcm}


DRIVERS = {
    "audio_common_msgs/msg/AudioDataStamped": encode_audio_common,
    "audio_utils_msgs/msg/AudioFrame": encode_audio_utils,
    "naoqi_bridge_msgs/msg/AudioBuffer": encode_naoqi,
}
INFO = {"channels": 2, "sample_rate": RATE, "sample_format": "S16LE", "coding_format": "wave"}


@pytest.mark.parametrize("type_name", DRIVERS)
def test_each_driver_audio_type_is_decoded(probe, type_name):
    messages = []
    for ours in encode_audio_messages(simulate_talker()):
        pcm = (ours.fields["samples"] * 32767).astype("<i2")
        fields = DRIVERS[type_name](ours.time - 0.02, ours.time, pcm)
        messages.append(ours._replace(type_name=type_name, fields=fields))
    messages.insert(10, Message("audio_info", "audio_common_msgs/msg/AudioInfo", START, INFO))
    probe.stream_messages(messages)
    assert to_seconds(probe.messages["speakers"][0].header.stamp) == pytest.approx(START, abs=1e-4)
    assert get_last_talker(probe).azimuth == pytest.approx(LEFT, abs=0.12)


def test_invalid_audio_is_reported_and_valid_audio_recovers(probe):
    mono = encode_robot_messages([AudioChunk(simulate_talker().audio[:3200, :1], RATE, START)])
    probe.advertise_topics({"audio": mono[0].type_name})
    for message in mono:
        probe.send_message(message)
    assert "2 audio channels but got 1" in probe.wait_for_problem("bad_audio")
    (six_channels,) = encode_robot_messages([AudioChunk(np.zeros((320, 6)), RATE, START)])
    probe.send_message(six_channels)
    probe.wait_until(
        lambda: "parameter `mics`" in probe.get_diagnostic_values().get("bad_audio", ""), 60
    )
    probe.stream_messages(encode_audio_messages(simulate_talker()))
    assert get_last_talker(probe).azimuth == pytest.approx(LEFT, abs=0.12)


def test_wrong_audio_topic_or_type_reports_fix(probe):
    types = {"audio": "std_msgs/msg/String", "/mic/raw": "robot_audition/msg/Audio"}
    probe.advertise_topics(types, wait=False)
    probe.wait_until(
        lambda: "std_msgs/msg/String" in probe.get_diagnostic_values().get("bad_audio", "")
    )
    probe.destroy_publisher("audio")
    probe.wait_until(lambda: "/mic/raw" in probe.get_diagnostic_values().get("no_audio", ""))


def test_ros4hri_topics_are_removed_on_reset_and_ids_are_not_reused(probe):
    tracked = probe.record_topic("humans/voices/tracked")
    probe.stream_audio_until(simulate_talker(), START, until=lambda: tracked and tracked[-1].ids)
    (voice_id,) = tracked[-1].ids
    topic = f"humans/voices/{voice_id}/is_speaking"
    speaking = probe.record_topic(topic, "std_msgs/msg/Bool")
    probe.stream_audio_until(
        simulate_talker(), START + 100, until=lambda: any(each.data for each in speaking)
    )
    assert list(tracked[-1].ids) == [voice_id]
    assert probe.call_service("/speaker_tracker/reset", Trigger).success
    probe.wait_until(lambda: not probe.node.count_publishers(topic))
    quiet = replace(simulate_talker(), audio=simulate_talker().audio[:6400])
    probe.stream_audio_until(quiet, START + 500, until=lambda: not tracked[-1].ids)
    assert not probe.messages["speakers"][-1].speakers
    probe.stream_audio_until(simulate_talker(), START + 510, until=lambda: tracked[-1].ids)
    assert list(tracked[-1].ids) == [f"s{int(voice_id[1:]) + 1}"]


def test_sound_is_published_as_event_and_marker_and_takes_no_id_or_gaze(probe):
    events = probe.record_topic("sound_events")
    scene = Scene(7, sounds=[Sound("phone", 1.0, 4.0, azimuth_deg=np.degrees(LEFT))])
    probe.stream_messages(encode_audio_messages(simulate(scene)))
    event = probe.wait_until(lambda: events, 30)[0]
    assert to_seconds(event.start) - START == pytest.approx(1.0, abs=0.5)
    assert np.sin(event.azimuth) == pytest.approx(np.sin(LEFT), abs=0.15)
    assert "sound_event" in {m.ns for each in probe.messages["markers"] for m in each.markers}
    assert not probe.messages["look_at"]
    assert not any(each.speakers for each in probe.messages["speakers"])


def test_consistency_error_is_an_error_in_diagnostics(probe):
    mono = np.repeat(simulate_talker(6.0).audio[:, :1], 2, axis=1)
    probe.stream_messages(encode_robot_messages([AudioChunk(mono, RATE, START)]))
    assert "--" not in probe.wait_for_problem("duplicate_channel")
    assert probe.get_diagnostic_values()["level"] == DiagnosticStatus.ERROR


def test_enrolment_without_database_names_the_parameter(probe):
    response = probe.call_service(
        "/speaker_tracker/list_speakers", import_service_class("ListSpeakers")
    )
    assert not response.success and "speaker_db" in response.message


def test_lost_end_of_robot_speech_times_out_and_is_reported(probe):
    meeting = simulate(Scene(32.5, [Talker("A", np.degrees(LEFT))], [("A", 30.4, 32.5)]))
    flag = Message("robot_speaking", "std_msgs/msg/Bool", START, {"data": True})
    messages = encode_robot_messages(meeting.inputs(None, start=START), chunk_s=0.1)
    probe.stream_messages([*messages[:2], flag, *messages[2:]])
    assert "true" in probe.wait_for_problem("robot_speaking_timeout")
    assert get_last_talker(probe).azimuth == pytest.approx(LEFT, abs=0.12)


def test_speaker_expires_from_lists_tf_and_ros4hri_topics_in_an_empty_room(probe):
    tracked, transforms = probe.record_topic("humans/voices/tracked"), probe.record_topic("/tf")
    probe.stream_audio_until(simulate_talker(), START, until=lambda: tracked and tracked[-1].ids)
    topic = f"humans/voices/{tracked[-1].ids[0]}/is_speaking"
    probe.wait_until(lambda: probe.node.count_publishers(topic))
    # A gap in the stamps stands for ten silent minutes, without the time to process them.
    quiet = replace(simulate_talker(), audio=simulate(Scene(3)).audio)
    probe.stream_audio_until(quiet, START + 700, until=lambda: not tracked[-1].ids)
    probe.wait_until(lambda: not probe.node.count_publishers(topic))
    assert not probe.messages["speakers"][-1].speakers
    assert [each.child_frame_id for each in transforms[-1].transforms] == ["audition_room"]
    assert {each.ns for each in probe.messages["markers"][-1].markers} <= {"head", ""}
