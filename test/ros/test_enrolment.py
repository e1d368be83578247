"""The tracker's enrolment services, with the built-in embedding and with a pretrained model."""

import numpy as np
import pytest
import soundfile
from ros.probe import encode_robot_messages, get_active_speaker
from speaker_model_fixtures import write_speaker_model
from std_srvs.srv import Trigger

from robot_audition.io.speaker_database import SpeakerDatabase
from robot_audition.ros.base.messages import build_message, import_service_class
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Talker
from robot_audition.simulation.speech_corpus import RATE_HZ, load_speech_sample

NAME = 'Zoë "/ 1'
SERVICES = {
    "enroll_speaker": "EnrollSpeaker",
    "name_speaker": "NameSpeaker",
    "list_speakers": "ListSpeakers",
    "remove_speaker": "RemoveSpeaker",
}


def call_service(probe, service, **fields):
    service_class = import_service_class(SERVICES[service])
    return probe.call_service(f"/speaker_tracker/{service}", service_class, **fields)


@pytest.fixture(scope="module")
def talker():
    return simulate(Scene(8, [Talker("A", 30, voice=0)], [("A", 0.4, 8)]))


def stream_talker(probe, talker, start):
    """Returns the talker's name in the last frame in which they spoke."""
    probe.stream_messages(encode_robot_messages(talker.inputs(None, start=start)))
    return next(filter(None, map(get_active_speaker, reversed(probe.messages["speakers"])))).name


def test_current_talker_is_named_recognised_after_reset_and_removed(
    launch, probe, talker, tmp_path
):
    directory = tmp_path / "voices"
    probe.record_topic("speakers")
    poses = probe.record_topic("speaker_poses")
    launch("robot.launch.xml", speaker_db=directory)
    assert "Nobody has spoken" in call_service(probe, "name_speaker", name=NAME).message
    assert stream_talker(probe, talker, 1000) != NAME
    assert "is invalid" in call_service(probe, "name_speaker", name=" ").message
    assert not directory.exists()  # nothing is stored unless asked

    response = call_service(probe, "name_speaker", name=NAME)
    assert response.success, response.message
    assert stream_talker(probe, talker, 1008) == NAME
    assert list(SpeakerDatabase(directory).read_voiceprints()) == [NAME]
    assert probe.call_service("/speaker_tracker/reset", Trigger).success
    assert stream_talker(probe, talker, 1100) == NAME
    assert [(each.name, each.enrolled) for each in poses[-1].speakers] == [(NAME, True)]

    assert call_service(probe, "remove_speaker", name=NAME).success
    assert not call_service(probe, "remove_speaker", name=NAME).success
    assert stream_talker(probe, talker, 1108) != NAME
    assert "Zo" not in (directory / "speakers.json").read_text()


def test_audio_is_enrolled_with_pretrained_model_that_the_database_records(
    launch, probe, talker, tmp_path
):
    model_path, directory = write_speaker_model(tmp_path / "model.onnx"), tmp_path / "voices"
    probe.record_topic("speakers")
    launch("robot.launch.xml", speaker_db=directory, speaker_model=model_path)
    soundfile.write(tmp_path / "a.wav", talker.audio, talker.scene.rate)
    samples = 0.03 * load_speech_sample(2).samples[: 8 * RATE_HZ]
    audio = build_message(
        "robot_audition/Audio", {"rate": RATE_HZ, "channels": 1, "samples": samples}
    )
    for fields in (
        {"name": "Ana", "audio_file": str(tmp_path / "a.wav")},
        {"name": "Bo", "audio": audio},
    ):
        response = call_service(probe, "enroll_speaker", **fields)
        assert response.success, response.message
    missing = call_service(probe, "enroll_speaker", name="Cy", audio_file=str(tmp_path / "no.wav"))
    assert not missing.success and "no.wav" in missing.message
    assert "no speech" in call_service(probe, "enroll_speaker", name="Cy").message
    listed = call_service(probe, "list_speakers")
    assert list(listed.names) == ["Ana", "Bo"] and np.min(listed.durations_s) > 2
    assert stream_talker(probe, talker, 1000) == "Ana"

    assert launch.stop_node("speaker_tracker") == 0
    launch("robot.launch.xml", speaker_db=directory)
    assert launch.stop_node("speaker_tracker", how=None) == 1
    assert "use that model" in launch.read_log("speaker_tracker")
    assert "--speaker" not in launch.read_log("speaker_tracker")
