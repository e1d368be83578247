"""Per-source detection of speech, of other sound, and of a talker who faces the array.

A causal network runs once for each 20 ms block of a source: two dense layers, a GRU, and two more
dense layers. training/train_vad.py fits it.
"""

from functools import cache
from pathlib import Path

import numpy as np

from robot_audition.acoustics.dense_layer import apply_dense_layer, apply_relu
from robot_audition.kernels import vector_kernel

WEIGHT_FILE = Path(__file__).with_name("vad.npy")
SPEECH, SOUND, FACING, LOGIT_COUNT = range(4)
INPUT_UNITS, GRU_UNITS, OUTPUT_UNITS = 96, 64, 32
# The state is the GRU's memory, then scratch space for its input and two sets of gates.
_GRU_INPUT, _INPUT_GATES, _MEMORY_GATES = GRU_UNITS, 2 * GRU_UNITS, 5 * GRU_UNITS
DETECTOR_STATE_LENGTH = 8 * GRU_UNITS
MAX_GATE_INPUT = np.float32(30)  # a gate is saturated here, and exp() is still finite


@cache
def load_detector_weights() -> np.ndarray:
    """Return all parameters as one float32 array. Callers share it unchanged."""
    return np.load(WEIGHT_FILE)


@vector_kernel
def _compute_sigmoid(value: np.float32) -> np.float32:
    return np.float32(1) / (np.float32(1) + np.exp(min(-value, MAX_GATE_INPUT)))


@vector_kernel
def detect_speech(
    weights: np.ndarray, features: np.ndarray, state: np.ndarray, logits: np.ndarray
) -> None:
    """Advance one source by one block, and fill (LOGIT_COUNT,) `logits`. All arrays are float32.

    `features` is the source's (SOURCE_FEATURE_COUNT,) vector. `state` (DETECTOR_STATE_LENGTH,) is
    zero when the source first sounds. The FACING logit is meaningful only during speech.
    """
    memory, gru_input = state[:_GRU_INPUT], state[_GRU_INPUT:_INPUT_GATES]
    input_gates, memory_gates = state[_INPUT_GATES:_MEMORY_GATES], state[_MEMORY_GATES:]
    hidden = input_gates[:INPUT_UNITS]
    offset = apply_dense_layer(weights, 0, features, hidden)
    apply_relu(hidden)
    offset = apply_dense_layer(weights, offset, hidden, gru_input)
    apply_relu(gru_input)
    offset = apply_dense_layer(weights, offset, gru_input, input_gates)
    offset = apply_dense_layer(weights, offset, memory, memory_gates)
    for k in range(GRU_UNITS):
        reset = _compute_sigmoid(input_gates[k] + memory_gates[k])
        update = _compute_sigmoid(input_gates[GRU_UNITS + k] + memory_gates[GRU_UNITS + k])
        total = input_gates[2 * GRU_UNITS + k] + reset * memory_gates[2 * GRU_UNITS + k]
        candidate = np.float32(2) * _compute_sigmoid(total + total) - np.float32(1)  # tanh
        memory[k] = candidate + update * (memory[k] - candidate)
    hidden = input_gates[:OUTPUT_UNITS]
    offset = apply_dense_layer(weights, offset, memory, hidden)
    apply_relu(hidden)
    apply_dense_layer(weights, offset, hidden, logits)
