"""The loudspeaker as a memoryless nonlinearity ahead of the echo path (a Hammerstein model).

Its output is x + a x|x| + b x^2 + c x^3. Recursive least squares fits the three coefficients.
"""

import numpy as np

from robot_audition.acoustics.echo.transforms import BIN_COUNT, IMAGINARY, REAL
from robot_audition.kernels import kernel, vector_kernel

TERM_COUNT = 3
TERM_DEGREES = np.array([2, 2, 3])
PRIOR_PRECISION = 30.0  # of a term's size against the linear one's, at the peak amplitude
MAX_TERM_RATIO = 1.0  # the same ratio's limit, so that a louder block is not extrapolated to
INFORMATION_WEIGHT = 0.1  # bins and blocks overlap, so their errors are not independent
INFORMATION_DECAY = 0.998  # for each loud block; the volume may change
MIN_RELATIVE_PEAK = 0.3  # quieter blocks say next to nothing about the distortion
PEAK_DECAY = 0.9998  # for each block
MIN_PEAK = 0.05  # of full scale
SOLVER_ITERATIONS = 10  # of Gauss-Seidel, from the previous block's solution

DISTORTION = np.dtype(
    [
        ("spectra", "f4", (1 + TERM_COUNT, 2, BIN_COUNT)),  # the model's output, then each term
        ("information", "f8", (TERM_COUNT, TERM_COUNT)),
        ("coefficients", "f8", (TERM_COUNT,)),
        ("projection", "f8", (TERM_COUNT,)),  # right-hand side of the normal equations
        ("peak", "f8"),
    ],
    align=True,
)


@vector_kernel
def apply_distortion(distortion: np.record, signals: np.ndarray) -> bool:
    """Distort `signals[0]` in place, and put the terms in the next rows.

    Returns whether the block is loud enough for `update_distortion`.
    """
    output, odd_square, square, cube = signals[0], signals[1], signals[2], signals[3]
    coefficients, peak = distortion.coefficients, np.float32(0)
    for index in range(len(output)):
        peak = max(peak, abs(output[index]))
    distortion.peak = max(PEAK_DECAY * distortion.peak, peak, MIN_PEAK)
    for term in range(TERM_COUNT):
        limit = MAX_TERM_RATIO / distortion.peak ** (TERM_DEGREES[term] - 1)
        coefficients[term] = min(max(coefficients[term], -limit), limit)
    a, b, c = np.float32(coefficients[0]), np.float32(coefficients[1]), np.float32(coefficients[2])
    for index in range(len(output)):
        x = output[index]
        odd_square[index], square[index], cube[index] = x * abs(x), x * x, x * x * x
        output[index] = x + x * (a * abs(x) + b * x + c * x * x)
    return bool(peak > MIN_RELATIVE_PEAK * distortion.peak)


@vector_kernel
def _compute_correlation(first: np.ndarray, second: np.ndarray, precision: np.ndarray) -> float:
    total = np.float32(0)
    for k in range(BIN_COUNT):
        total += precision[k] * (first[0, k] * second[0, k] + first[1, k] * second[1, k])
    return INFORMATION_WEIGHT * float(total)


@kernel
def update_distortion(
    distortion: np.record,
    weights: np.ndarray,
    error: np.ndarray,
    precision: np.ndarray,
    window_mean: np.float32,
) -> None:
    """Fit the coefficients to one channel's `error`, given its first partition's `weights`."""
    terms, information = distortion.spectra[1:], distortion.information
    coefficients, projection = distortion.coefficients, distortion.projection
    for row in range(TERM_COUNT):
        term = terms[row]
        for k in range(BIN_COUNT):
            real, imag = window_mean * term[REAL, k], window_mean * term[IMAGINARY, k]
            term[REAL, k] = real * weights[REAL, k] - imag * weights[IMAGINARY, k]
            term[IMAGINARY, k] = real * weights[IMAGINARY, k] + imag * weights[REAL, k]
        projection[row] = INFORMATION_DECAY * projection[row] + _compute_correlation(
            term, error, precision
        )
        for column in range(row + 1):
            added = _compute_correlation(term, terms[column], precision)
            value = INFORMATION_DECAY * information[row, column] + added
            information[row, column] = information[column, row] = value
            projection[row] += added * coefficients[column]
            if column != row:
                projection[column] += added * coefficients[row]
    for _ in range(SOLVER_ITERATIONS):
        for row in range(TERM_COUNT):
            prior = PRIOR_PRECISION * distortion.peak ** (2 * TERM_DEGREES[row] - 2)
            remainder = projection[row] - prior * coefficients[row]
            for column in range(TERM_COUNT):
                remainder -= information[row, column] * coefficients[column]
            coefficients[row] += remainder / (information[row, row] + prior)
