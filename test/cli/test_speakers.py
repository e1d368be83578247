import numpy as np
import pytest
import soundfile
from command_line import assert_command_fails, assert_command_succeeds
from speaker_model_fixtures import write_speaker_model

from robot_audition.simulation.speech_corpus import load_speech_sample


@pytest.fixture
def speech_path(tmp_path):
    speech = 0.05 * load_speech_sample(0).samples[:96000]
    soundfile.write(tmp_path / "ann.wav", np.column_stack([0 * speech, speech]), 16000)
    return tmp_path / "ann.wav"


@pytest.mark.parametrize("is_pretrained", [False, True])
def test_enroll_list_and_remove(tmp_path, speech_path, is_pretrained):
    options = ["--speaker-db", tmp_path / "db"]
    if is_pretrained:
        options += ["--speaker-model", write_speaker_model(tmp_path / "model.onnx")]
    assert "Enrolled Ann Lee" in assert_command_succeeds(
        "speakers", "enroll", "Ann Lee", speech_path, *options
    )
    assert "Ann Lee" in assert_command_succeeds("speakers", "list", *options)
    assert_command_succeeds("speakers", "remove", "Ann Lee", *options)
    assert "Nobody is enrolled" in assert_command_succeeds("speakers", "list", *options)
    assert "is not in" in assert_command_fails("speakers", "remove", "Ann Lee", *options)


def test_enroll_refuses_audio_without_speech_and_stores_nothing(tmp_path):
    soundfile.write(tmp_path / "silence.wav", np.zeros(48000), 16000)
    words = "speakers", "enroll", "Ann", tmp_path / "silence.wav", "--speaker-db", tmp_path / "db"
    assert "s of speech" in assert_command_fails(*words)
    assert not (tmp_path / "db").exists()


def test_enroll_refuses_a_database_of_another_model(tmp_path, speech_path):
    words = "speakers", "enroll", "Ann", speech_path, "--speaker-db", tmp_path / "db"
    assert_command_succeeds(*words)
    model_path = write_speaker_model(tmp_path / "model.onnx")
    assert "was made with the built-in" in assert_command_fails(
        *words, "--speaker-model", model_path
    )
