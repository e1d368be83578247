"""Front or back from the pinnae, as one more likelihood on a track's two sides.

From 3 to 6 kHz a pinna adds to the head's shadow for a source in front, and shields the near ear
from one behind. The cue is the high band's interaural level balance less the low band's.
"""

import numpy as np

from robot_audition.acoustics.stft import FREQUENCY_HZ
from robot_audition.kernels import kernel
from robot_audition.tracking.default.doa_prediction import POSE_YAW
from robot_audition.tracking.default.ekf import AZIMUTH, MEAN, YAW_CORRECTION
from robot_audition.tracking.default.track_update import normalize_hypotheses

BANDS = np.searchsorted(FREQUENCY_HZ, ((500.0, 1500.0), (3300.0, 6300.0)))
FRONT_CUE, BACK_CUE = 0.25, -0.09  # of a human-like head
CUE_STD, CUE_NOISE = 0.15, 0.06  # between directions; and variance times the bin weight
FULL_CUE = np.radians((20.0, 65.0))  # lateral angles between which the cue is at its fullest
# A head without pinnae sounds from behind as it does from the front, so the front's cue is weak.
MAX_BACK_LOG_ODDS, MAX_FRONT_LOG_ODDS = 3.5, 1.0


@kernel
def accumulate_level_balance(track: np.record, front_end: np.record, mask: np.ndarray) -> None:
    """Add a block's bins of direct sound to `track.level_sums`: weight and balance by band."""
    for band in range(2):
        for k in range(BANDS[band, 0], BANDS[band, 1]):
            gain = mask[k] * ((front_end.snr[k] > 0.45) & (front_end.onset[k] > 0))
            track.level_sums[band, 0] += gain * front_end.weights[k]
            track.level_sums[band, 1] += gain * front_end.balance[k]


@kernel
def classify_front_back(track: np.record, pose: np.ndarray) -> None:
    """Apply the cue of the present view. Its error persists, so it replaces its earlier value."""
    mean, sums = track.gaussians[track.best, MEAN], track.level_sums
    azimuth = mean[AZIMUTH] - mean[YAW_CORRECTION] - pose[POSE_YAW]
    lateral, is_front = np.arcsin(np.sin(azimuth)), np.cos(azimuth) > 0
    if not abs(lateral - track.level_view) < FULL_CUE[0]:
        track.level_view, track.level_log_odds = lateral, 0.0
        sums[0, 0] = sums[0, 1] = sums[1, 0] = sums[1, 1] = 0.0
    if min(sums[0, 0], sums[1, 0], abs(lateral)) <= 0:
        return
    low, high = sums[0, 1] / sums[0, 0], sums[1, 1] / sums[1, 0]
    strength = min(
        abs(lateral) / FULL_CUE[0], (np.pi / 2 - abs(lateral)) / (np.pi / 2 - FULL_CUE[1]), 1
    )
    has_shadow = min(max(5 * low / np.sin(lateral) - 1, 0.0), 1.0)  # a head gives 0.6, a pair 0
    precision = has_shadow / (CUE_STD**2 + CUE_NOISE * (1 / sums[0, 0] + 1 / sums[1, 0]))
    cue = np.sign(lateral) * (high - low) - strength * (FRONT_CUE + BACK_CUE) / 2
    log_odds = strength * (FRONT_CUE - BACK_CUE) * cue * precision
    log_odds = min(max(log_odds, -MAX_BACK_LOG_ODDS), MAX_FRONT_LOG_ODDS)
    front = track.best // 2 if is_front else 1 - track.best // 2
    for hypothesis in range(2 * front, 2 * front + 2):
        track.log_weights[hypothesis] += log_odds - track.level_log_odds
    track.level_log_odds = log_odds
    normalize_hypotheses(track)
