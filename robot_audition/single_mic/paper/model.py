"""The paper's classifier: the separated transfer function of a word, then SVMs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from robot_audition.single_mic.labels import Labels, Pose
from robot_audition.single_mic.model import Method, Model, Prediction, compute_mean_orientation_deg
from robot_audition.single_mic.paper.mfcc import compute_mfcc_and_level
from robot_audition.single_mic.paper.phonemes import PhonemeModels
from robot_audition.single_mic.paper.separation import separate_transfer_function
from robot_audition.single_mic.paper.svm import OneVsRestSvm, train_svm

RISE_FRAMES, MAX_RISE = 4, 1.5  # 6.5 dB in 32 ms is a full onset
LOUDNESS_EXPONENT = 0.6  # a frame's weight is its power raised to this, so that no vowel dominates


def extract_transfer_features(clean: PhonemeModels, segments: Sequence[np.ndarray]) -> np.ndarray:
    return np.array([_summarize_transfer_function(clean, segment) for segment in segments])


def _summarize_transfer_function(clean: PhonemeModels, segment: np.ndarray) -> np.ndarray:
    """The sequence's mean over the word, and over its loud, rising and falling frames.

    The direct sound dominates an onset and reverberation a decay, so the function differs.
    """
    frames, level = compute_mfcc_and_level(segment)
    transfer, mean = separate_transfer_function(frames, clean)
    rise = level - np.pad(level, (RISE_FRAMES, 0), "edge")[:-RISE_FRAMES]
    loudness = np.exp(LOUDNESS_EXPONENT * (level - level.max()))
    weightings = loudness, np.clip(rise, 1e-6, MAX_RISE), np.clip(-rise, 1e-6, MAX_RISE)
    return np.concatenate([mean, *(np.average(transfer, 0, weights) for weights in weightings)])


@dataclass(frozen=True)
class PaperModel(Model):
    poses: tuple[Pose, ...]
    clean: PhonemeModels
    svm: OneVsRestSvm
    scale: float  # converts margins to log probabilities
    method = "paper"

    @classmethod
    def fit(cls, clean: PhonemeModels, features: np.ndarray, labels: Labels) -> "PaperModel":
        return cls(labels.poses, clean, *train_svm(features, labels.classes))

    def extract_features(self, segments: Sequence[np.ndarray]) -> np.ndarray:
        return extract_transfer_features(self.clean, segments)

    def classify_features(self, mean: np.ndarray, count: int, seconds: float) -> Prediction:
        """The method has no test for an untrained position, so `known` is always true."""
        probabilities = special.softmax(self.scale * self.svm.compute_margins(mean[None])[0])
        by_pose = dict(zip(self.poses, probabilities.tolist(), strict=True))
        best = Prediction(by_pose, True, None).pose
        if best.orientation_deg is None:
            return Prediction(by_pose, True, None)
        orientations = np.array([pose.orientation_rad for pose in self.poses])
        position_weights = probabilities * [pose.position == best.position for pose in self.poses]
        return Prediction(
            by_pose,
            True,
            compute_mean_orientation_deg(orientations, position_weights, best.orientation_deg),
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        return self.clean.to_arrays() | self.svm.to_arrays() | {"scale": np.array(self.scale)}

    @classmethod
    def from_arrays(cls, poses: tuple[Pose, ...], arrays: Mapping[str, np.ndarray]) -> "PaperModel":
        clean, svm = PhonemeModels.from_arrays(arrays), OneVsRestSvm.from_arrays(arrays)
        return cls(poses, clean, svm, float(arrays["scale"]))


def create_paper_method(clean: PhonemeModels) -> Method:
    return Method(
        "paper", partial(extract_transfer_features, clean), partial(PaperModel.fit, clean)
    )
