"""Phoneme HMMs of clean speech: three states from left to right, each a diagonal mixture."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from hmmlearn.base import BaseHMM

STATES_PER_PHONEME = 3
SILENCE_INDEX = 0  # the index of the phoneme that stands for pauses
INSERTION_PENALTY = 0.01  # keeps the recogniser from explaining noise by many short phonemes


class _PrecomputedHmm(BaseHMM):
    """hmmlearn's recursions over log likelihoods that were computed beforehand."""

    def __init__(self, start: np.ndarray, transitions: np.ndarray) -> None:
        super().__init__(n_components=len(start))
        self.startprob_ = start / start.sum()
        self.transmat_ = transitions / transitions.sum(axis=1, keepdims=True)

    def _check(self) -> None:
        """The rows were just normalised, and checking them costs as much as a word's recursion."""

    def _compute_log_likelihood(self, scores: np.ndarray) -> np.ndarray:
        return scores


@dataclass(frozen=True)
class PhonemeModels:
    """State `STATES * p + j` is state j of phoneme p. An unused Gaussian has the weight 0."""

    weights: np.ndarray  # (states, Gaussians)
    means: np.ndarray  # (states, Gaussians, coefficients)
    variances: np.ndarray
    stay: np.ndarray  # (states,): self-transition probability

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "clean_weights": self.weights,
            "clean_means": self.means,
            "clean_variances": self.variances,
            "clean_stay": self.stay,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "PhonemeModels":
        return cls(
            arrays["clean_weights"],
            arrays["clean_means"],
            arrays["clean_variances"],
            arrays["clean_stay"],
        )

    @cached_property
    def _quadratic(self) -> np.ndarray:
        """(states, Gaussians, 2 x coefficients + 1): each log density on [x², x, 1]."""
        constant = np.log(self.weights + 1e-300) - 0.5 * np.sum(
            self.means**2 / self.variances + np.log(2 * np.pi * self.variances), axis=2
        )
        parts = [-0.5 / self.variances, self.means / self.variances, constant[..., None]]
        return np.concatenate(parts, axis=2).astype(np.float32)

    def score_frames(self, frames: np.ndarray, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Log likelihoods (frames, states), and responsibilities (frames, states, Gaussians)."""
        powers = np.hstack([frames**2, frames, np.ones((len(frames), 1))]).astype(np.float32)
        terms = self._quadratic[states]
        log_densities = (powers @ terms.reshape(-1, terms.shape[2]).T).reshape(
            len(frames), len(states), -1
        )
        maximum = log_densities.max(axis=2, keepdims=True)
        responsibilities = np.exp(
            np.maximum(log_densities - maximum, -50)
        )  # smaller numbers are denormal, and slow
        total = responsibilities.sum(axis=2, keepdims=True)
        return (maximum + np.log(total))[..., 0].astype(float), responsibilities / total

    @cached_property
    def _phoneme_loop(self) -> _PrecomputedHmm:
        count = len(self.stay)
        transitions = np.diag(self.stay)
        inner = np.flatnonzero(np.arange(count) % STATES_PER_PHONEME < STATES_PER_PHONEME - 1)
        transitions[inner, inner + 1] = 1 - self.stay[inner]
        leave = (
            1 - self.stay[STATES_PER_PHONEME - 1 :: STATES_PER_PHONEME, None]
        ) * INSERTION_PENALTY
        transitions[STATES_PER_PHONEME - 1 :: STATES_PER_PHONEME, ::STATES_PER_PHONEME] = (
            leave * STATES_PER_PHONEME / count
        )
        return _PrecomputedHmm(np.ones(count), transitions)  # a clip may start inside a phoneme

    def recognize_phonemes(self, frames: np.ndarray) -> np.ndarray:
        """The Viterbi phoneme sequence in an unconstrained phoneme loop."""
        path = self._phoneme_loop.predict(self.score_frames(frames, np.arange(len(self.stay)))[0])
        is_phoneme_start = np.append(
            True, (np.diff(path) != 0) & (path[1:] % STATES_PER_PHONEME == 0)
        )
        return path[is_phoneme_start] // STATES_PER_PHONEME

    def compute_occupancy(self, frames: np.ndarray, states: np.ndarray) -> np.ndarray:
        """Equation 7 for the HMM that joins `states`: posteriors (frames, states, Gaussians)."""
        scores, responsibilities = self.score_frames(frames, states)
        stay = self.stay[states]
        chain = _PrecomputedHmm(
            1.0 * (np.arange(len(states)) < STATES_PER_PHONEME),
            np.diag(stay) + np.diag(1 - stay[:-1], 1),
        )
        return chain.predict_proba(scores).astype(np.float32)[..., None] * responsibilities


def get_state_indices(phonemes: np.ndarray) -> np.ndarray:
    return (
        STATES_PER_PHONEME * np.asarray(phonemes)[:, None] + np.arange(STATES_PER_PHONEME)
    ).ravel()
