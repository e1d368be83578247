"""The compiled networks against their plain formulas, with the shipped weights."""

import numpy as np
import pytest
from scipy.special import expit

from robot_audition.acoustics import speaker_embedding, vad
from robot_audition.acoustics.dense_layer import apply_dense_layer
from robot_audition.acoustics.source_features import SOURCE_FEATURE_COUNT


def split_layers(weights, shapes):
    """Return a function for each (inputs, outputs) layer. All weights must be used."""
    layers, offset = [], 0
    for input_count, output_count in shapes:
        end = offset + (input_count + 1) * output_count
        table = weights[offset:end].reshape(-1, output_count).astype(float)
        layers.append(lambda inputs, table=table: table[0] + inputs @ table[1:])
        offset = end
    assert offset == len(weights)
    return layers


def apply_relu(values):
    return np.maximum(values, 0)


def delay_rows(values, count):
    return np.pad(values, ((count, 0), (0, 0)))[: len(values)]


def draw_features(scale=0.3):
    return np.random.default_rng(0).normal(0, scale, (40, SOURCE_FEATURE_COUNT)).astype(np.float32)


def run_detector(features):
    state = np.zeros(vad.DETECTOR_STATE_LENGTH, np.float32)
    logits = np.empty((len(features), vad.LOGIT_COUNT), np.float32)
    for block, out in zip(features, logits, strict=True):
        vad.detect_speech(vad.load_detector_weights(), block, state, out)
    return logits


@pytest.mark.parametrize(("input_count", "output_count"), [(8, 1), (24, 3), (64, 37), (128, 96)])
def test_dense_layer_matches_matrix_product_at_an_offset(input_count, output_count):
    rng = np.random.default_rng(1)
    weights = rng.normal(size=5 + (input_count + 1) * output_count).astype(np.float32)
    vector, out = rng.normal(size=input_count).astype(np.float32), np.ones(output_count, np.float32)
    assert apply_dense_layer(weights, 5, vector, out) == len(weights)
    [layer] = split_layers(weights[5:], [(input_count, output_count)])
    np.testing.assert_allclose(out, layer(vector), atol=1e-4)


def test_detector_matches_gru_formula():
    units, features = vad.GRU_UNITS, draw_features()
    sizes = [SOURCE_FEATURE_COUNT, vad.INPUT_UNITS, units, units, units, vad.OUTPUT_UNITS]
    outputs = [vad.INPUT_UNITS, units, 3 * units, 3 * units, vad.OUTPUT_UNITS, vad.LOGIT_COUNT]
    first, second, from_input, from_memory, third, output = split_layers(
        vad.load_detector_weights(), zip(sizes, outputs, strict=True)
    )
    memory, expected = np.zeros(units), []
    for gates in from_input(apply_relu(second(apply_relu(first(features))))):
        gates, recurrent = gates.reshape(3, units), from_memory(memory).reshape(3, units)
        reset, update = expit(gates[:2] + recurrent[:2])
        memory = (1 - update) * np.tanh(gates[2] + reset * recurrent[2]) + update * memory
        expected.append(output(apply_relu(third(memory))))
    np.testing.assert_allclose(run_detector(features), expected, atol=2e-3)


def test_detector_stays_finite_far_outside_the_feature_range():
    assert np.isfinite(run_detector(draw_features(scale=1e4))).all()


def test_embedding_matches_time_delay_formula():
    module, features = speaker_embedding, draw_features()
    weights, units, pooled = (
        module.load_embedding_weights(),
        module.UNIT_COUNT,
        module.POOLED_UNIT_COUNT,
    )
    shapes = [(3 * module.INPUT_COUNT, units), *[(2 * units, units)] * len(module.DELAYS)]
    shapes += [(units, pooled), (pooled, module.EMBEDDING_LENGTH), (pooled, 1)]
    first, *residual, last, output, attention = split_layers(weights, shapes)
    inputs = features[:, : module.INPUT_COUNT]
    hidden = apply_relu(first(np.hstack([delay_rows(inputs, delay) for delay in range(3)])))
    for layer, delay in zip(residual, module.DELAYS, strict=True):
        hidden = hidden + apply_relu(layer(np.hstack([hidden, delay_rows(hidden, delay)])))
    hidden = apply_relu(last(hidden))

    state = np.zeros(module.EMBEDDING_STATE_LENGTH, np.float32)
    outputs = np.empty((len(features), module.EMBEDDING_LENGTH), np.float32)
    block_weights = [
        module.extract_speaker_embedding(weights, block, state, out)
        for block, out in zip(features, outputs, strict=True)
    ]
    np.testing.assert_allclose(outputs, output(hidden), rtol=1e-3, atol=1e-2)
    np.testing.assert_allclose(block_weights, expit(attention(hidden))[:, 0], atol=1e-4)


def test_embedding_variances_are_positive_for_each_dimension():
    variances = np.array(speaker_embedding.load_embedding_variances())
    assert variances.shape == (3, speaker_embedding.EMBEDDING_LENGTH)
    assert (variances > 0).all()
