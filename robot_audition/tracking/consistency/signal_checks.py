"""Tests of the onsets' phases and levels: polarity, lossy stereo coding, and head shadow."""

import numpy as np

from robot_audition.geometry import SPEED_OF_SOUND_M_S
from robot_audition.tracking.consistency.finding import Finding
from robot_audition.tracking.consistency.onset_features import Onsets
from robot_audition.tracking.consistency.rig import Rig

MIN_ONSET_COUNT = 15
MIN_POLARITY_AGREEMENT = 0.6  # the mean of `Onsets.polarity` over its mean magnitude
MIN_POLARITY_Z_SCORE = 3.2
MAX_REAL_FRACTION = 0.14  # lossless audio has about 0.03, Opus 0.07 and Vorbis over 0.2
MONO_REAL_FRACTION = 0.35  # in the low band; a real anechoic recording has 0.11
MIN_MONO_ONSET_FRACTION = 0.7
MAX_REAL_FRACTION_RATIO = 1.6  # of the high band to the low band
MIN_LATERAL_SINE = 0.12
MAX_UNSHADOWED_SLOPE_DB = 3.5  # per unit of sine; heads have 5 to 13
MAX_UNSHADOWED_SINE = 0.75  # a pair with larger delays is within the tracker's range of head sizes
MAX_UNSHADOWED_ILD_DB, MIN_UNSHADOWED_FRACTION = 1.3, 0.6
MID_FREQUENCY_HZ = 3500.0  # of the band in which delays are measured


def check_polarity(onsets: Onsets, rig: Rig) -> Finding | None:
    """A pair with one inverted microphone has a negative GCC peak."""
    total = onsets.polarity.sum(axis=0)
    if total.min() >= 0:
        return None
    count = rig.microphones.count
    first, second = np.triu_indices(count, 1)
    matrix = np.zeros((count, count))
    matrix[first, second] = matrix[second, first] = total
    inverted = find_inverted_microphones(np.linalg.eigh(matrix)[1][:, -1])
    signs = np.ones(count)
    signs[list(inverted)] = -1
    evidence = -onsets.polarity[:, signs[first] != signs[second]].sum(axis=1)
    threshold = max(
        MIN_POLARITY_AGREEMENT * np.abs(evidence).sum(),
        MIN_POLARITY_Z_SCORE * np.linalg.norm(evidence),
    )
    if not evidence.sum() > threshold:
        return None
    gains = rig.gains * signs
    setting = sorted(set(np.flatnonzero(gains < 0).tolist()) ^ set(rig.microphones.inverted))
    return Finding(
        "inverted_channel",
        f"The polarity of {rig.format_channels(inverted)} is inverted",
        f"rewire it or set `inverted: {setting}` in the --mics file",
        {"channel_gain": tuple(gains.tolist())},
    )


def find_inverted_microphones(signs: np.ndarray) -> tuple[int, ...]:
    """Only relative polarity is observable: the majority, or else the first, counts as right."""
    is_negative = signs < 0
    majority = np.sign(len(signs) - 2 * is_negative.sum()) or (-1 if is_negative[0] else 1)
    return tuple(np.flatnonzero(is_negative == (majority > 0)).tolist())


def check_stereo_coding(onsets: Onsets, rig: Rig) -> Finding | None:
    """Coupled stereo coding zeroes phase differences, and more of them at high frequencies.

    A source straight ahead also has none, but then the low band has at least as many. A copy
    of one signal has none even in the reverberation and the noise.
    """
    if len(onsets.real_fraction) < MIN_ONSET_COUNT:
        return None
    low, high = onsets.real_fraction.mean(axis=0)
    is_mono = onsets.real_fraction[:, 0] > MONO_REAL_FRACTION
    if is_mono.mean() > MIN_MONO_ONSET_FRACTION:
        return Finding(
            "duplicate_channel",
            f"Apart from a little noise, {rig.format_channels([0, 1])} are identical",
            "record each microphone on its own channel, with no splitter or mixing down to mono",
        )
    if high < max(MAX_REAL_FRACTION, MAX_REAL_FRACTION_RATIO * low):
        return None
    return Finding(
        "lossy_audio",
        "The channels have lost their phase differences at 3 to 4 kHz, as lossy stereo "
        "compression (Ogg Vorbis, low-bitrate joint stereo) causes",
        "use the original recording, or record as WAV or FLAC",
    )


def check_head_shadow(onsets: Onsets, rig: Rig) -> Finding | None:
    """Small delays with no level difference come from bare microphones, not from a head."""
    if rig.microphones.positions_m is not None or rig.microphones.measured:
        return None
    sine = onsets.advance_s[:, 0] * (2 / rig.model.max_delay_s)
    is_lateral = onsets.is_located & (np.abs(sine) > MIN_LATERAL_SINE)
    if is_lateral.sum() < MIN_ONSET_COUNT:
        return None
    # The low band's level difference estimates the mismatch of the two channels' gains.
    low_ild_db, high_ild_db = onsets.ild_db[is_lateral].T
    shadow_db, sine = high_ild_db - low_ild_db.mean(), sine[is_lateral]
    if (np.abs(shadow_db) < MAX_UNSHADOWED_ILD_DB).mean() < MIN_UNSHADOWED_FRACTION:
        return None
    # Near the front a head's shadow is small too, so bound its slope by two standard errors.
    slope_db = (shadow_db @ sine + 2 * shadow_db.std() * np.linalg.norm(sine)) / (sine @ sine)
    if slope_db > MAX_UNSHADOWED_SLOPE_DB:
        return None
    if (max_sine := np.quantile(np.abs(sine), 0.9)) > MAX_UNSHADOWED_SINE:
        return None
    delay_s = rig.microphones.compute_itd(np.arcsin([max_sine]), np.array([MID_FREQUENCY_HZ]))
    spacing_cm = 100 * delay_s.item() * SPEED_OF_SOUND_M_S
    return Finding(
        "wrong_geometry",
        "A head was assumed, but the audio has no head shadow, and its delays are those of two "
        f"bare microphones {spacing_cm:.0f} cm or more apart",
        f"give their spacing, as in --mics pair-{spacing_cm + 0.5:.0f}cm",
    )
