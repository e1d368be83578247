"""Separate the acoustic transfer function from a reverberant word, in the cepstral domain."""

import numpy as np

from robot_audition.single_mic.paper.phonemes import (
    SILENCE_INDEX,
    STATES_PER_PHONEME,
    PhonemeModels,
    get_state_indices,
)

EM_ITERATIONS = 3  # of expectation and maximisation; more do not help the classifier


def estimate_frame_transfer(
    frames: np.ndarray, occupancy: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Equation 8, and its denominator, each as (frames, coefficients)."""
    posteriors, size = occupancy.reshape(len(frames), -1), frames.shape[1]
    precision = posteriors @ (1 / variances).reshape(-1, size)
    return frames - posteriors @ (means / variances).reshape(-1, size) / precision, precision


def separate_transfer_function(
    frames: np.ndarray, clean: PhonemeModels
) -> tuple[np.ndarray, np.ndarray]:
    """The transfer function of each frame, and its mean over the word.

    Equation 8 gives each frame a free function, which at convergence would explain the frame
    for any phoneme. The posteriors are therefore taken with the word's mean instead.
    """
    states, mean = get_state_indices(clean.recognize_phonemes(frames)), np.zeros(frames.shape[1])
    for _ in range(EM_ITERATIONS):
        occupancy = clean.compute_occupancy(frames - mean, states)
        transfer, precision = estimate_frame_transfer(
            frames, occupancy, clean.means[states], clean.variances[states]
        )
        speech_occupancy = occupancy[:, states // STATES_PER_PHONEME != SILENCE_INDEX].sum(
            axis=(1, 2)
        )
        mean = np.average(transfer, axis=0, weights=precision * (speech_occupancy[:, None] + 1e-3))
    return transfer, mean
