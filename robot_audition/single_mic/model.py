"""The interface of both methods' models, and their prediction."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from robot_audition.geometry import wrap_angle
from robot_audition.single_mic.labels import Clip, Labels, Pose, Position
from robot_audition.single_mic.vad import (
    RATE_HZ,
    STRONG_VOICING_THRESHOLD,
    extract_speech_segments,
    measure_voicing,
    resample_audio,
)


@dataclass(frozen=True)
class Prediction:
    probabilities: Mapping[Pose, float]  # of every trained class
    known: bool  # false if the speech matches no trained position
    orientation_estimate_deg: float | None  # continuous

    @property
    def position_probabilities(self) -> dict[Position, float]:
        sums: dict[Position, float] = {}
        for pose, probability in self.probabilities.items():
            sums[pose.position] = sums.get(pose.position, 0.0) + probability
        return sums

    @property
    def orientation_probabilities(self) -> dict[float, float]:
        sums: dict[float, float] = {}
        for pose, probability in self.probabilities.items():
            if pose.orientation_deg is not None:
                sums[pose.orientation_deg] = sums.get(pose.orientation_deg, 0.0) + probability
        return dict(sorted(sums.items()))

    @property
    def pose(self) -> Pose:
        """The most probable position, with the most probable orientation there."""
        positions = self.position_probabilities
        return max(self.probabilities, key=lambda p: (positions[p.position], self.probabilities[p]))

    @property
    def confidence(self) -> float:
        """The probability that both labels are correct, given a trained position."""
        return self.probabilities[self.pose]

    @property
    def facing_probability(self) -> float | None:
        """None unless this position was trained both facing the microphone and away from it."""
        position = self.pose.position
        if len({pose.is_facing for pose in self.probabilities if pose.position == position}) < 2:
            return None
        oriented = {p: v for p, v in self.probabilities.items() if p.orientation_deg is not None}
        return sum(value for pose, value in oriented.items() if pose.is_facing) / sum(
            oriented.values()
        )


class Model(ABC):
    method: ClassVar[str]
    poses: tuple[Pose, ...]
    format_version: int = 1  # the lowest version of the model file that can store it

    def predict(self, samples: np.ndarray, rate: int = RATE_HZ) -> Prediction | None:
        """The prediction for one channel of any length, or None if it holds no speech."""
        return self.predict_segments(extract_speech_segments(resample_audio(samples, rate)))

    def predict_segments(self, segments: Iterable[np.ndarray]) -> Prediction | None:
        """One prediction for all speech `segments`, which are consumed one at a time."""
        count, seconds, total, is_voiced, last_segment = 0, 0.0, np.zeros(()), False, None
        for segment in segments:
            count, seconds = count + 1, seconds + len(segment) / RATE_HZ
            total = total + self.extract_features([segment])[0].astype(float)
            is_voiced = is_voiced or (
                last_segment is not None
                and measure_voicing(last_segment) > STRONG_VOICING_THRESHOLD
            )
            last_segment = segment  # its voicing is measured only if needed, to save CPU
        if last_segment is None:
            return None
        prediction = self.classify_features(np.asarray(total / count, np.float32), count, seconds)
        # A weakly voiced sound counts as speech only if it comes from a trained position.
        return (
            prediction
            if prediction.known
            or is_voiced
            or measure_voicing(last_segment) > STRONG_VOICING_THRESHOLD
            else None
        )

    def validate_model(self) -> None:
        """Predict once, which checks the array shapes and fills the caches."""
        self.predict_segments(
            [np.random.default_rng(0).normal(size=RATE_HZ // 2).astype(np.float32)]
        )

    @abstractmethod
    def extract_features(self, segments: Sequence[np.ndarray]) -> np.ndarray:
        """One row for each speech segment."""

    @abstractmethod
    def classify_features(self, mean: np.ndarray, count: int, seconds: float) -> Prediction:
        """The prediction for `count` segments that last `seconds`, from their `mean` row."""

    @abstractmethod
    def to_arrays(self) -> dict[str, np.ndarray]:
        """The parameters, by their keys in the model file."""


@dataclass(frozen=True)
class Method:
    name: str
    extract_features: Callable[[Sequence[np.ndarray]], np.ndarray]
    fit_model: Callable[[np.ndarray, Labels], Model]

    def train(self, clips: Sequence[Clip]) -> Model:
        labels = Labels.from_clips(clips)
        labels.validate_for_training()
        return self.fit_model(self.extract_features([clip.samples for clip in clips]), labels)


def fit_softmax_scale(held_out: Sequence[tuple[np.ndarray, np.ndarray]], max_scale: float) -> float:
    """The factor on scores whose softmax best predicts the labels of held-out clips.

    Each item is (clips, classes) scores and the true classes. A set with no errors would drive
    the factor to infinity, so it stops at `max_scale`.
    """
    scales = max_scale * np.geomspace(0.01, 1, 60)

    def compute_log_likelihood(scale: float) -> float:
        return sum(
            special.log_softmax(scale * scores, axis=1)[np.arange(len(targets)), targets].sum()
            for scores, targets in held_out
        )

    return float(max(scales[::-1], key=compute_log_likelihood))


def compute_mean_orientation_deg(
    orientations_rad: np.ndarray, weights: np.ndarray, reference_deg: float
) -> float:
    """The circular mean, unwrapped to within 180 degrees of `reference_deg`."""
    mean = float(np.angle(weights @ np.exp(1j * orientations_rad)))
    return reference_deg + float(np.degrees(wrap_angle(mean - np.radians(reference_deg))))
