"""The built-in speaker embedding: a causal time-delay network with attentive mean pooling.

training/train_speaker_embedding.py fits it. A segment's embedding is the weighted mean of the
outputs of its blocks, and follows the two-covariance model of `EmbeddingVariances`.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from robot_audition.acoustics.dense_layer import add_matrix_product, apply_dense_layer, apply_relu
from robot_audition.kernels import vector_kernel

WEIGHT_FILE = Path(__file__).with_name("speaker_embedding.npz")
EMBEDDING_LENGTH = 32
INPUT_COUNT = 64  # the leading source features: log-mel, and the masked beam's SNR and fraction
UNIT_COUNT, POOLED_UNIT_COUNT = 128, 256
DELAYS = (2, 4)  # in blocks, of the second tap of each residual layer
# The state holds the recent inputs of each layer, the newest first, and then scratch space.
_FIRST_HISTORY = 3 * INPUT_COUNT
_SCRATCH = _FIRST_HISTORY + (sum(DELAYS) + len(DELAYS)) * UNIT_COUNT
EMBEDDING_STATE_LENGTH = _SCRATCH + UNIT_COUNT + POOLED_UNIT_COUNT


class EmbeddingVariances(NamedTuple):
    """(EMBEDDING_LENGTH,) variances of independent dimensions, measured on held-out speakers.

    Speakers' means scatter about zero by `speaker`. An utterance whose blocks have a total weight
    of n scatters about its speaker's mean by `session + block / n`.
    """

    speaker: np.ndarray
    session: np.ndarray
    block: np.ndarray


@cache
def load_embedding_weights() -> np.ndarray:
    """Return all parameters as one float32 array. Callers share it unchanged."""
    with np.load(WEIGHT_FILE) as stored:
        return stored["weights"]


@cache
def load_embedding_variances() -> EmbeddingVariances:
    with np.load(WEIGHT_FILE) as stored:
        return EmbeddingVariances(*stored["variances"])


@vector_kernel
def _push_history(history: np.ndarray, values: np.ndarray) -> None:
    count = len(values)
    for end in range(len(history), count, -count):
        older, newer = history[end - count : end], history[end - 2 * count : end - count]
        for k in range(count):
            older[k] = newer[k]
    for k in range(count):
        history[k] = values[k]


@vector_kernel
def extract_speaker_embedding(
    weights: np.ndarray, features: np.ndarray, state: np.ndarray, out: np.ndarray
) -> float:
    """Fill (EMBEDDING_LENGTH,) `out` for one 20 ms block of speech. All arrays are float32.

    Returns the block's weight in the mean, from 0 to 1. `features` is the source's feature vector.
    `state` (EMBEDDING_STATE_LENGTH,) is zero at a source's first block; pauses are skipped.
    """
    hidden, pooled = state[_SCRATCH : _SCRATCH + UNIT_COUNT], state[_SCRATCH + UNIT_COUNT :]
    history, start = state[:_FIRST_HISTORY], _FIRST_HISTORY
    _push_history(history, features[:INPUT_COUNT])
    offset = apply_dense_layer(weights, 0, history, hidden)
    apply_relu(hidden)
    for delay in DELAYS:
        history = state[start : start + (delay + 1) * UNIT_COUNT]
        start += len(history)
        _push_history(history, hidden)
        offset = apply_dense_layer(weights, offset, history[:UNIT_COUNT], hidden)
        offset = add_matrix_product(weights, offset, history[delay * UNIT_COUNT :], hidden)
        for k in range(UNIT_COUNT):
            hidden[k] = history[k] + max(hidden[k], np.float32(0))
    offset = apply_dense_layer(weights, offset, hidden, pooled)
    apply_relu(pooled)
    offset = apply_dense_layer(weights, offset, pooled, out)
    apply_dense_layer(weights, offset, pooled, hidden[:1])
    return 1 / (1 + np.exp(-np.float64(hidden[0])))
