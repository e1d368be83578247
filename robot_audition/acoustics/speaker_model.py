"""The interface of a pretrained speaker embedding model, and a stored voice."""

from concurrent.futures import Future
from typing import NamedTuple, Protocol

import numpy as np

SPEAKER_MODEL_RATE_HZ = 16_000


class Voiceprint(NamedTuple):
    embedding: np.ndarray  # duration-weighted mean of the embeddings of the speech
    duration_s: float


class CosineCalibration(NamedTuple):
    """Mean cosines between the unit embeddings of two 1.5 s segments, and their scatter."""

    same_speaker: float = 0.5
    different_speakers: float = 0.12
    std: float = 0.1  # of the cosine between different speakers


class SpeakerModel(Protocol):
    identifier: str  # recorded in a speaker database, since embeddings of two models differ
    calibration: CosineCalibration

    def submit(self, samples: np.ndarray) -> Future[np.ndarray]:
        """Start computing the unit embedding of mono float32 `samples` at SPEAKER_MODEL_RATE_HZ."""
