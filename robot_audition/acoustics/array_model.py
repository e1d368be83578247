"""What a rig can observe of a direction, and the tables that steer it there.

A direction is observed as a *DOA vector*: its components along the axes that the microphones
span, times the rig's true size over its stated one. A line has one such axis, a flat array two
and any other array three. A head has one, on which the component is the lateral angle. Each
pair's lag is linear in the DOA vector.
"""

from functools import lru_cache
from itertools import combinations

import numpy as np

from robot_audition.acoustics.bin_weight_network import load_bin_weight_network
from robot_audition.acoustics.polyphase import (
    MAX_MICROPHONES,
    MAX_TAP_COUNT,
    PHASE_COUNT,
    create_filter,
)
from robot_audition.acoustics.stft import BIN_COUNT, FREQUENCY_HZ, LONG_BIN_COUNT, LONG_FREQUENCY_HZ
from robot_audition.errors import InputError
from robot_audition.geometry import SPEED_OF_SOUND_M_S
from robot_audition.kernels import kernel
from robot_audition.microphones import Microphones

MAX_SIZE_RATIO = 1.4  # of the true size to the stated one, up to which the tables reach
MAX_PAIRS = 32  # more pairs add cost and next to no accuracy
LAG_STEP_S = 1 / 48_000  # of the GCC: about seven steps to the shortest period in use
MIN_LAGS, MAX_LAGS = 24, 384
STEERING_ROWS = 513
MAX_GRID_POINTS = 1024
GRID_STEP_M = 0.027  # grid step times aperture: a third of the wavelength at 4 kHz
MIN_EXTENT_M = 0.002  # microphones this close to a line or a plane count as on it
MAX_VALID_FREQUENCY = 0.46  # of the input rate; a converter's phase is unreliable above it

ARRAY_MODEL = np.dtype(
    [
        ("gcc_phasors", "f4", (MAX_LAGS, 2 * BIN_COUNT)),  # cosines, then sines
        ("steering", "f4", (STEERING_ROWS, 2, BIN_COUNT)),  # for lags from -1 to 1
        ("long_steering", "f4", (STEERING_ROWS, 2, LONG_BIN_COUNT)),
        ("resampling_taps", "f4", (PHASE_COUNT, MAX_TAP_COUNT)),
        ("valid_bins", "f4", (BIN_COUNT,)),  # 0 above the input's bandwidth, else 1
        ("valid_long_bins", "f4", (LONG_BIN_COUNT,)),
        ("bin_weight_network", "f4", (9, 14)),
        ("grid_lag_index", "u2", (MAX_PAIRS, MAX_GRID_POINTS)),
        ("grid", "f8", (MAX_GRID_POINTS, 3)),  # DOA vectors
        ("axes", "f8", (3, 3)),  # rows, in the head's frame; the first `rank` are observed
        ("pairs", "i8", (MAX_PAIRS, 2)),  # the widest first
        ("pair_baselines", "f8", (MAX_PAIRS, 3)),  # lag, from -1 to 1, per unit of DOA vector
        ("microphone_baselines", "f8", (MAX_MICROPHONES, 3)),  # the same, to the last microphone
        ("max_lag_s", "f8"),
        ("aperture_m", "f8"),
        ("grid_step", "f8"),
        ("rate", "i8"),
        ("tap_count", "i8"),
        ("microphone_count", "i8"),
        ("pair_count", "i8"),
        ("lag_count", "i8"),
        ("grid_count", "i8"),
        ("rank", "i8"),
        ("is_head", "?"),
        ("is_measured", "?"),
    ],
    align=True,
)


@lru_cache(maxsize=4)
def build_array_model(microphones: Microphones, rate: int) -> np.ndarray:
    """Return a (1,) array of ARRAY_MODEL for audio at `rate` Hz. Callers share it unchanged."""
    models = np.zeros(1, ARRAY_MODEL)
    model, is_head = models[0], microphones.positions_m is None
    if is_head:
        max_lateral = MAX_SIZE_RATIO * np.pi / 2
        axes, coordinates = np.eye(3)[[1, 0, 2]], np.array([[1 / max_lateral], [0]])
        aperture_m = 2 * microphones.head_radius_m
        max_lag_s = MAX_SIZE_RATIO * 3 * microphones.head_radius_m / SPEED_OF_SOUND_M_S
    else:
        axes, coordinates = _find_principal_axes(np.asarray(microphones.positions_m, float))
        aperture_m = np.linalg.norm(coordinates[:, None] - coordinates, axis=2).max()
        coordinates = coordinates / (MAX_SIZE_RATIO * aperture_m)
        max_lag_s = MAX_SIZE_RATIO * aperture_m / SPEED_OF_SOUND_M_S

    def compute_phasors(row_count: int, frequency_hz: np.ndarray) -> np.ndarray:
        lags = np.linspace(-1, 1, row_count)
        if is_head:
            lateral = lags * max_lateral
            delay_s = microphones.compute_itd(np.clip(lateral, -np.pi / 2, np.pi / 2), frequency_hz)
            delay_s *= np.maximum(1, np.abs(lateral) / (np.pi / 2))[:, None]
        else:
            delay_s = max_lag_s * lags[:, None]
        phase = (2 * np.pi * frequency_hz * delay_s).astype(np.float32)
        return np.stack([np.cos(phase), np.sin(phase)], axis=1)

    rank, pairs = coordinates.shape[1], _select_pairs(coordinates)
    baselines = coordinates[pairs[:, 0]] - coordinates[pairs[:, 1]]
    lag_count = int(np.clip(4 * np.ceil(max_lag_s / LAG_STEP_S / 2), MIN_LAGS, MAX_LAGS))
    if rank == 1:
        grid = np.linspace(-1, 1, lag_count)[1:-1, None] / np.abs(baselines).max()
        grid_step = float(grid[1, 0] - grid[0, 0])
    else:
        grid, grid_step = _create_grid(rank, aperture_m)
    taps = create_filter(rate)
    for name, values in {
        "gcc_phasors": compute_phasors(lag_count, FREQUENCY_HZ).reshape(lag_count, -1),
        "steering": compute_phasors(STEERING_ROWS, FREQUENCY_HZ),
        "long_steering": compute_phasors(STEERING_ROWS, LONG_FREQUENCY_HZ),
        "resampling_taps": taps,
        "valid_bins": MAX_VALID_FREQUENCY * rate > FREQUENCY_HZ,
        "valid_long_bins": MAX_VALID_FREQUENCY * rate > LONG_FREQUENCY_HZ,
        "bin_weight_network": load_bin_weight_network(),
        "grid_lag_index": np.rint((baselines @ grid.T + 1) * (lag_count - 1) / 2),
        "grid": grid,
        "axes": axes,
        "pairs": pairs,
        "pair_baselines": baselines,
        "microphone_baselines": coordinates - coordinates[-1],
    }.items():
        model[name][tuple(map(slice, values.shape))] = values
    model["max_lag_s"], model["aperture_m"], model["grid_step"] = max_lag_s, aperture_m, grid_step
    model["rate"], model["tap_count"], model["rank"] = rate, taps.shape[1], rank
    model["microphone_count"], model["pair_count"] = microphones.count, len(pairs)
    model["lag_count"], model["grid_count"] = lag_count, len(grid)
    model["is_head"], model["is_measured"] = is_head, microphones.measured is not None
    return models


def _find_principal_axes(positions_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (3, 3) axes, and the microphones' coordinates on those that they span."""
    centered = positions_m - positions_m.mean(axis=0)
    if np.linalg.norm(centered[:, :2], 2) < MIN_EXTENT_M:
        raise InputError(
            f"positions_m={positions_m.tolist()} lie on a vertical line, which cannot measure "
            "azimuth: give them as x forward, y left, z up"
        )
    _, extents, axes = np.linalg.svd(centered)
    return axes, centered @ axes[: np.count_nonzero(extents >= MIN_EXTENT_M)].T


def _select_pairs(coordinates: np.ndarray) -> np.ndarray:
    """Return up to MAX_PAIRS pairs, the widest first, spread evenly over the lengths."""
    pairs = np.array(list(combinations(range(len(coordinates)), 2)))
    lengths = np.linalg.norm(coordinates[pairs[:, 0]] - coordinates[pairs[:, 1]], axis=1)
    pairs = pairs[np.argsort(-lengths.round(9), kind="stable")]
    return pairs[np.linspace(0, len(pairs) - 1, min(len(pairs), MAX_PAIRS)).round().astype(int)]


def _create_grid(rank: int, aperture_m: float) -> tuple[np.ndarray, float]:
    """Return DOA vectors that cover a disc (rank 2) or the unit sphere (rank 3), and their step."""
    step = float(np.clip(GRID_STEP_M / aperture_m, 0.075 if rank == 2 else 0.115, 0.2))
    if rank == 2:
        steps = step * np.arange(-int(1.3 / step), int(1.3 / step) + 1)
        square = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
        return square[np.linalg.norm(square, axis=1) <= 1.3], step
    count = int(4 * np.pi / step**2)
    height, angle = (2 * np.arange(count) + 1) / count - 1, np.pi * (3 - 5**0.5) * np.arange(count)
    radius = np.sqrt(1 - height**2)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), height]), step


@kernel
def project_direction(model: np.record, x: float, y: float, z: float, doa: np.ndarray) -> None:
    """Fill (3,) `doa` for the unit vector (x, y, z) in the head's frame, at the stated size."""
    for axis in range(3):
        component = model.axes[axis, 0] * x + model.axes[axis, 1] * y + model.axes[axis, 2] * z
        doa[axis] = component if axis < model.rank else 0.0
    if model.is_head:
        doa[0] = np.arcsin(min(max(doa[0], -1.0), 1.0))


@kernel
def compute_lag(baseline: np.ndarray, doa: np.ndarray) -> float:
    """Return a pair's lag, from -1 to 1, for a DOA vector."""
    lag = baseline[0] * doa[0] + baseline[1] * doa[1] + baseline[2] * doa[2]
    return min(max(lag, -1.0), 1.0)


@kernel
def get_steering_row(baseline: np.ndarray, doa: np.ndarray) -> int:
    return int((compute_lag(baseline, doa) + 1) * ((STEERING_ROWS - 1) / 2) + 0.5)
