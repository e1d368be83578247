"""A published speaker embedding model in ONNX form, run by sherpa-onnx (an optional extra)."""

import hashlib
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from robot_audition.acoustics.speaker_model import SPEAKER_MODEL_RATE_HZ, CosineCalibration
from robot_audition.errors import InputError

MIN_SAMPLE_COUNT = SPEAKER_MODEL_RATE_HZ // 4  # shorter input is repeated: convolutions need it
INPUT_RMS = 0.05  # the filterbank has a fixed floor, so quiet audio would give another embedding
INSTALL_ADVICE = "install it with `pip install 'robot_audition[speaker-model]'`"


class HubModel(NamedTuple):
    repository: str
    revision: str
    filename: str
    sha256: str


HUB_MODELS = {
    # CAM++ by 3D-Speaker (Apache-2.0), as converted by the makers of sherpa-onnx.
    "campplus": HubModel(
        "csukuangfj/speaker-embedding-models",
        "0743f301363dec56491a490f6d6cbc9d67f9a3bf",
        "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
        "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
    ),
}


class PretrainedSpeakerModel:
    """A `SpeakerModel`. If `threaded`, `submit` returns at once and a worker thread computes."""

    # Measured for CAM++ on one microphone in simulated rooms, and assumed for other models.
    calibration = CosineCalibration(same_speaker=0.44, different_speakers=0.09, std=0.1)

    def __init__(self, path: Path, threaded: bool = False) -> None:
        try:
            import sherpa_onnx
        except ImportError:
            raise InputError(f"--speaker-model needs sherpa-onnx: {INSTALL_ADVICE}") from None
        with path.open("rb") as file:
            self.identifier = "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()
        config = sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=str(path), num_threads=1)
        try:
            self._extractor = sherpa_onnx.SpeakerEmbeddingExtractor(config)
            self.compute_embedding(np.zeros(MIN_SAMPLE_COUNT, np.float32))
        except RuntimeError as error:
            raise InputError(
                f"--speaker-model={path} cannot be run ({str(error).splitlines()[0]}): expected a "
                "3D-Speaker, WeSpeaker or NeMo ONNX file with sherpa-onnx's metadata"
            ) from None
        self._executor = ThreadPoolExecutor(1, "speaker_model") if threaded else None

    def compute_embedding(self, samples: np.ndarray) -> np.ndarray:
        """Return the unit embedding of mono `samples` at SPEAKER_MODEL_RATE_HZ."""
        samples = np.resize(samples, max(len(samples), MIN_SAMPLE_COUNT))
        stream = self._extractor.create_stream()
        stream.accept_waveform(
            SPEAKER_MODEL_RATE_HZ, samples * (INPUT_RMS / (samples.std() + 1e-9))
        )
        stream.input_finished()
        embedding = np.nan_to_num(np.array(self._extractor.compute(stream), np.float32))
        embedding -= embedding.mean()  # else a final ReLU gives all voices a cosine of over 0.3
        return embedding / max(float(np.linalg.norm(embedding)), 1e-9)

    def submit(self, samples: np.ndarray) -> Future[np.ndarray]:
        if self._executor:
            return self._executor.submit(self.compute_embedding, samples.copy())
        future: Future[np.ndarray] = Future()
        future.set_result(self.compute_embedding(samples))
        return future

    def close(self) -> None:
        """Stop the worker thread, and cancel what it has not started."""
        if self._executor:
            self._executor.shutdown(cancel_futures=True)


def load_speaker_model(name_or_path: str | Path, threaded: bool = False) -> PretrainedSpeakerModel:
    """Load one of HUB_MODELS by name, which downloads it once, or an ONNX file by its path."""
    if not (hub_model := HUB_MODELS.get(str(name_or_path))):
        path = Path(name_or_path).expanduser()
        if not path.is_file():
            raise InputError(
                f"--speaker-model={name_or_path} is neither a file nor a known model: "
                f"give the path of an ONNX file, or one of {', '.join(HUB_MODELS)}"
            )
        return PretrainedSpeakerModel(path, threaded)
    path = _download_model(hub_model)
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    if checksum != hub_model.sha256:
        raise InputError(
            f"{path} has SHA-256 {checksum}, expected {hub_model.sha256}: "
            f"delete {path.resolve()} to download it again"
        )
    return PretrainedSpeakerModel(path, threaded)


def _download_model(model: HubModel) -> Path:
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        raise InputError(f"--speaker-model needs huggingface_hub: {INSTALL_ADVICE}") from None
    try:
        return Path(hf_hub_download(model.repository, model.filename, revision=model.revision))
    except OSError as error:
        raise InputError(
            f"Cannot download {model.filename} from the Hugging Face repository "
            f"{model.repository} ({type(error).__name__}): connect to the internet once, or copy "
            "the file here and give its path as --speaker-model"
        ) from None
