"""Train the phoneme HMMs on clean speech, by Viterbi training from a flat start or from labels."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from robot_audition.errors import InputError
from robot_audition.kernels import kernel
from robot_audition.single_mic.paper.mfcc import HOP_S
from robot_audition.single_mic.paper.phonemes import (
    SILENCE_INDEX,
    STATES_PER_PHONEME,
    PhonemeModels,
    get_state_indices,
)

GAUSSIAN_COUNTS = (1, 1, 1, 1, 1, 1, 4, 8, 32)  # for each state, in each iteration
FRAMES_PER_GAUSSIAN = 25
MAX_FRAMES_PER_STATE = 20_000  # of a state: pauses would otherwise take most of the time
VARIANCE_FLOOR = 0.01  # as a fraction of each coefficient's variance over all speech
MIN_TRAINING_FRAMES = 500  # 4 s
PAUSE_LABEL = "sil"


@dataclass(frozen=True)
class Sentence:
    frames: np.ndarray  # MFCCs
    phonemes: Sequence[str]  # a PAUSE_LABEL may have no frames
    ends_s: Sequence[float] | None = None  # when each phoneme ends, where labels say so

    @property
    def has_enough_frames(self) -> bool:
        """Whether there is a frame for each state of the transcript."""
        return (
            0
            < STATES_PER_PHONEME * sum(name != PAUSE_LABEL for name in self.phonemes)
            <= len(self.frames)
        )


def train_phonemes(sentences: Sequence[Sentence]) -> PhonemeModels:
    if sum(len(sentence.frames) for sentence in sentences) < MIN_TRAINING_FRAMES:
        raise InputError(
            f"There is too little clean speech (under {MIN_TRAINING_FRAMES * HOP_S:g} s): "
            "give a few minutes of it or more"
        )
    names = sorted({name for sentence in sentences for name in sentence.phonemes} - {PAUSE_LABEL})
    index = {PAUSE_LABEL: SILENCE_INDEX} | {name: k for k, name in enumerate(names, 1)}
    chains = [
        get_state_indices(np.array([index[name] for name in sentence.phonemes]))
        for sentence in sentences
    ]
    frames = np.concatenate([sentence.frames for sentence in sentences])
    paths = [_initialize_alignment(*pair) for pair in zip(sentences, chains, strict=True)]
    models = _estimate_models(
        frames, np.concatenate(paths), STATES_PER_PHONEME * len(index), GAUSSIAN_COUNTS[0]
    )
    for gaussian_count in GAUSSIAN_COUNTS[1:]:
        paths = [
            _align_sentence(models, s.frames, c) for s, c in zip(sentences, chains, strict=True)
        ]
        models = _estimate_models(
            frames, np.concatenate(paths), STATES_PER_PHONEME * len(index), gaussian_count
        )
    return models


def _initialize_alignment(sentence: Sentence, chain: np.ndarray) -> np.ndarray:
    """Each phoneme's frames shared evenly among its states; without labels, all are as long."""
    if sentence.ends_s is None:
        lengths = np.array([name != PAUSE_LABEL for name in sentence.phonemes], float)
        lengths[[0, -1]] = 2  # recordings start and end with a pause
        ends = np.cumsum(lengths) / lengths.sum() * len(sentence.frames)
    else:
        ends = np.array(sentence.ends_s) / HOP_S
    progress = np.interp(np.arange(len(sentence.frames)), [0, *ends], np.arange(len(ends) + 1))
    return chain[np.minimum((STATES_PER_PHONEME * progress).astype(int), len(chain) - 1)]


def _align_sentence(models: PhonemeModels, frames: np.ndarray, chain: np.ndarray) -> np.ndarray:
    distinct, column = np.unique(chain, return_inverse=True)
    scores = models.score_frames(frames, distinct)[0]
    return chain[
        align_chain(
            scores, column, models.stay[chain], chain // STATES_PER_PHONEME == SILENCE_INDEX
        )
    ]


@kernel
def align_chain(
    scores: np.ndarray, column: np.ndarray, stay: np.ndarray, optional: np.ndarray
) -> np.ndarray:
    """The Viterbi path (frames,) along a chain of states, which may skip `optional` phonemes.

    Link k has the log likelihoods `scores[:, column[k]]`. hmmlearn would treat the chain as a full
    matrix, a hundred times the work for a sentence.
    """
    link_count = len(column)
    staying, leaving = np.log(stay), np.log(1 - stay)
    backpointers = np.zeros((len(scores), link_count), np.int8)
    best = np.full(link_count, -np.inf)
    best[0] = scores[0, column[0]]
    if optional[0]:
        best[STATES_PER_PHONEME] = scores[0, column[STATES_PER_PHONEME]]
    for frame in range(1, len(scores)):
        for link in range(link_count - 1, -1, -1):
            step, value = 0, best[link] + staying[link]
            for back in (1, STATES_PER_PHONEME + 1):
                allowed = link >= back and (
                    back == 1 or (link % STATES_PER_PHONEME == 0 and optional[link - 1])
                )
                if allowed and best[link - back] + leaving[link - back] > value:
                    step, value = back, best[link - back] + leaving[link - back]
            backpointers[frame, link], best[link] = step, value + scores[frame, column[link]]
    link = link_count - 1
    if optional[link] and best[link - STATES_PER_PHONEME] > best[link]:
        link -= STATES_PER_PHONEME
    path = np.empty(len(scores), np.int64)
    for frame in range(len(scores) - 1, -1, -1):
        path[frame] = link
        link -= backpointers[frame, link]
    return path


def _estimate_models(
    frames: np.ndarray, path: np.ndarray, state_count: int, gaussian_count: int
) -> PhonemeModels:
    centre, std = frames.mean(axis=0), frames.std(axis=0) + 1e-6
    weights = np.zeros((state_count, gaussian_count))
    means = np.zeros((state_count, gaussian_count, frames.shape[1]))
    variances = np.ones_like(means)
    weights[:, 0] = 1
    for state in range(state_count):
        state_frames = (frames[path == state] - centre) / std
        state_frames = state_frames[:: len(state_frames) // MAX_FRAMES_PER_STATE + 1].astype(float)
        count = min(gaussian_count, len(state_frames) // FRAMES_PER_GAUSSIAN)
        if count > 1:
            mixture = GaussianMixture(
                count, covariance_type="diag", reg_covar=VARIANCE_FLOOR, tol=0.01, random_state=0
            )
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)  # digital silence repeats
                mixture.fit(state_frames)
            weights[state, :count], means[state, :count] = mixture.weights_, mixture.means_
            variances[state, :count] = mixture.covariances_
        elif len(state_frames):  # one frame of all speech is mixed in, so a rare state stays wide
            means[state, 0] = state_frames.mean(axis=0)
            variances[state, 0] = state_frames.var(axis=0) + VARIANCE_FLOOR + 1 / len(state_frames)
    visits = np.bincount(path[np.append(True, np.diff(path) != 0)], minlength=state_count)
    stay = np.clip(1 - (visits + 1) / (np.bincount(path, minlength=state_count) + 2), 0.05, 0.98)
    means, variances = centre + std * means, std**2 * variances
    return PhonemeModels(weights, means.astype(np.float32), variances.astype(np.float32), stay)
