"""A Gaussian model of speaker embeddings (PLDA), for the built-in embedding or a pretrained one.

A voice is drawn from the population, its sound from one position adds a channel offset, and each
segment adds noise that falls with its duration. Dimensions are independent.
"""

from typing import NamedTuple

import numpy as np

from robot_audition.acoustics.speaker_embedding import load_embedding_variances
from robot_audition.acoustics.speaker_model import CosineCalibration
from robot_audition.acoustics.stft import BLOCK_S

PRECISION, WEIGHTED_SUM = range(2)  # rows of a segment's statistics, which add up
CHANNEL_FRACTION = 0.4  # of the variance between utterances that is common to one position
# Each training voice is one sitting of read speech, so its session variance is too low.
UNSEEN_SESSION_FRACTION = 0.15  # of the variance between voices
# Scores that few unenrolled voices reach against ten enrolled ones. They grow with duration.
BUILTIN_NAME_SCORE, PRETRAINED_NAME_SCORE = 6.5, 21.0
CALIBRATION_S = 1.5  # the duration at which a `CosineCalibration` holds
SESSION_FRACTION = 0.3  # of a pretrained embedding's variance at CALIBRATION_S that persists


class VoiceModel(NamedTuple):
    between_variance: np.ndarray  # (dimensions,) between voices
    channel_variance: np.ndarray
    segment_variance: np.ndarray
    second_variance: np.ndarray  # of the mean over one second
    offset_variance: np.ndarray  # of the offset that all voices in one room share
    weight: float  # of its scores, for dimensions that are not independent
    name_score: float  # of `score_match`, from which a speaker takes an enrolled name

    def compute_statistics(self, embedding: np.ndarray, duration_s: float) -> np.ndarray:
        """Return the (2, dimensions) statistics of the mean `embedding` over `duration_s`."""
        precision = duration_s / (duration_s * self.segment_variance + self.second_variance)
        return np.array([precision, precision * embedding])

    def score_match(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the log odds that two positions' statistics (..., 2, dimensions) are one voice."""
        first, second = (
            statistics / (1 + self.channel_variance * statistics[..., :1, :])
            for statistics in (first, second)
        )
        joint, first, second = map(self._compute_evidence, (first + second, first, second))
        return self.weight * (joint - first - second)

    def _compute_evidence(self, statistics: np.ndarray) -> np.ndarray:
        gain = 1 + self.between_variance * statistics[..., PRECISION, :]
        fit = self.between_variance * statistics[..., WEIGHTED_SUM, :] ** 2 / gain
        return (fit - np.log(gain)).sum(axis=-1) / 2


def create_builtin_voice_model() -> VoiceModel:
    between, session, block = (np.asarray(v, float) for v in load_embedding_variances())
    session = session + UNSEEN_SESSION_FRACTION * between
    channel = CHANNEL_FRACTION * session
    return VoiceModel(
        between, channel, session - channel, block * BLOCK_S, channel, 1.0, BUILTIN_NAME_SCORE
    )


def create_pretrained_voice_model(calibration: CosineCalibration, length: int) -> VoiceModel:
    """Return the isotropic model of unit vectors of `length` dimensions with these cosines."""
    same, different, std = calibration
    unit, session = np.full(length, 1 / length), SESSION_FRACTION * (1 - same)
    return VoiceModel(
        (same - different) * unit,
        CHANNEL_FRACTION * session * unit,
        (1 - CHANNEL_FRACTION) * session * unit,
        (1 - same - session) * CALIBRATION_S * unit,
        different * unit,
        min(1 / (length * std**2), 1.0),
        PRETRAINED_NAME_SCORE * min(length * std**2, 1.0),  # fewer dimensions give lower scores
    )
