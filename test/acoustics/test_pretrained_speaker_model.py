import hashlib
import sys
import threading

import huggingface_hub
import numpy as np
import pytest
from speaker_model_fixtures import EMBEDDING_LENGTH, write_speaker_model

from robot_audition.acoustics.pretrained_speaker_model import HUB_MODELS, load_speaker_model
from robot_audition.errors import InputError
from robot_audition.simulation.speech_corpus import load_speech_sample


@pytest.fixture
def model_path(tmp_path):
    return write_speaker_model(tmp_path / "model.onnx")


def test_embedding_is_a_unit_vector_that_depends_on_voice_and_not_on_level(model_path):
    model = load_speaker_model(model_path)
    first, second = (load_speech_sample(voice).samples[:48000] for voice in (0, 1))
    loud, quiet, other = (model.submit(x).result() for x in (first, first * 1e-4, second))
    assert loud.shape == (EMBEDDING_LENGTH,)
    assert loud @ quiet == pytest.approx(1, abs=1e-3)
    assert loud @ other < 0.95


@pytest.mark.parametrize("sample_count", [0, 10, 16000])
def test_short_or_silent_input_gives_a_finite_embedding(model_path, sample_count):
    future = load_speaker_model(model_path).submit(np.zeros(sample_count, np.float32))
    assert np.isfinite(future.result()).all()


def test_threaded_submit_returns_before_inference_and_copies_its_input(model_path, monkeypatch):
    model, release = load_speaker_model(model_path, threaded=True), threading.Event()
    samples = load_speech_sample(0).samples[:16000].copy()
    compute_embedding = model.compute_embedding
    expected = compute_embedding(samples)
    monkeypatch.setattr(
        model, "compute_embedding", lambda x: release.wait(30) and compute_embedding(x)
    )
    future = model.submit(samples)
    assert not future.done()
    samples[:] = 0
    release.set()
    np.testing.assert_allclose(future.result(30), expected)
    model.close()


def test_named_model_is_fetched_at_its_revision_and_verified(model_path, monkeypatch):
    calls, published = [], HUB_MODELS["campplus"]

    def download_file(repository, filename, revision):
        calls.append((repository, revision, filename))
        return str(model_path)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download_file)
    with pytest.raises(InputError, match=f"expected {published.sha256}"):
        load_speaker_model("campplus")
    assert calls == [published[:3]]
    checksum = hashlib.sha256(model_path.read_bytes()).hexdigest()
    monkeypatch.setitem(HUB_MODELS, "campplus", published._replace(sha256=checksum))
    assert load_speaker_model("campplus").identifier == load_speaker_model(model_path).identifier


def test_failed_download_names_the_file_and_the_alternative(monkeypatch):
    def download_file(*_, **__):
        raise huggingface_hub.errors.LocalEntryNotFoundError("offline")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download_file)
    with pytest.raises(InputError, match=r"Cannot download 3dspeaker.*give its path"):
        load_speaker_model("campplus")


def test_unusable_model_is_an_input_error(model_path, monkeypatch):
    with pytest.raises(InputError, match="neither a file nor a known model"):
        load_speaker_model("camplus")
    model_path.write_text("not ONNX")
    with pytest.raises(InputError, match="cannot be run"):
        load_speaker_model(model_path)
    monkeypatch.setitem(sys.modules, "sherpa_onnx", None)
    with pytest.raises(InputError, match=r"robot_audition\[speaker-model\]"):
        load_speaker_model(model_path)
