"""The single_mic node as a real process."""

import numpy as np
import pytest
from ros.launcher import read_launch_file
from ros.probe import encode_robot_messages
from single_mic_fixtures import POSES, generate_background_noise, get_trained_model, render_speech
from std_srvs.srv import Trigger

from robot_audition.io.messages.stamps import to_seconds
from robot_audition.io.single_mic_model import save_model
from robot_audition.tracking.inputs import AudioChunk, Motion

NODE = "/single_mic"


def encode_utterance(pose, start, yaw):
    sound = np.concatenate(
        [
            generate_background_noise(0.6),
            render_speech(pose, 1.6, 1),
            generate_background_noise(0.6),
        ]
    )
    time = start + np.arange(0, 3, 0.1)
    motion = Motion("yaw", time, np.full(len(time), yaw))
    return encode_robot_messages([motion, AudioChunk(sound[:, None], 16_000, start)], chunk_s=0.1)


def test_predictions_are_published_only_in_enrolled_head_pose(launch, probe, tmp_path):
    save_model(tmp_path / "model.npz", get_trained_model())
    launch("single_mic.launch.xml", model=tmp_path / "model.npz")
    predictions, markers = (
        probe.record_topic("talker_pose", "robot_audition/msg/TalkerPose"),
        probe.record_topic("markers"),
    )
    probe.record_topic("/diagnostics")
    probe.advertise_topics(
        {each.topic: each.type_name for each in encode_utterance(POSES[0], 0, 0)}
    )
    probe.wait_until(probe.is_connected)

    def send_utterance(*arguments):
        for message in encode_utterance(*arguments):
            probe.send_message(message)

    send_utterance(POSES[2], 100, 0.3)
    probe.wait_until(lambda: predictions and markers)
    first = predictions[0]
    assert (first.position, first.orientation, first.known) == ("40", "180", True)
    assert first.position_angle == pytest.approx(np.radians(40))
    assert first.facing_probability < 0.5
    assert sum(first.orientation_probabilities) == pytest.approx(1)
    assert first.header.frame_id == "head"
    assert 100.3 < to_seconds(first.start) < to_seconds(first.header.stamp) < 103
    assert "facing" in [each.ns for each in markers[0].markers]

    send_utterance(POSES[3], 103, 1.0)
    assert "40 degrees" in probe.wait_for_problem("head_away", NODE)
    probe.wait_until(lambda: int(probe.get_diagnostic_values(NODE)["withheld"]))
    assert all(to_seconds(each.start) < 103 for each in predictions)

    assert probe.call_service(f"{NODE}/set_home", Trigger).success
    send_utterance(POSES[3], 106, 1.0)
    probe.wait_until(lambda: to_seconds(predictions[-1].start) > 106)
    assert (predictions[-1].position, predictions[-1].orientation) == ("120", "0")


def test_corrupt_model_exits_with_one_line_error(launch, tmp_path):
    (tmp_path / "model.npz").write_text("not a model")
    launch.run_executable("single_mic", model=str(tmp_path / "model.npz"))
    assert launch.stop_node("single_mic", how=None) == 1
    assert "is damaged" in launch.read_log("single_mic")
    assert "Traceback" not in launch.read_log("single_mic")


def test_hearing_launch_starts_both_nodes_and_one_capture_node():
    nodes = read_launch_file("hearing.launch.xml", model="m.npz", audio="mics", capture="true")
    assert [node.executable for node in nodes] == ["speaker_tracker", "capture", "single_mic"]
    assert {node.remappings["audio"] for node in nodes} == {"mics"}
    assert nodes[-1].remappings["markers"] == "talker_markers"
