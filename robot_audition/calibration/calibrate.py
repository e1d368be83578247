"""Fit `Microphones` to a recording of one talker and a rotating head."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from robot_audition.calibration.channel_mapping import (
    MAX_FRONTAL_AZIMUTH_RAD,
    ChannelMapping,
    estimate_channel_mapping,
)
from robot_audition.calibration.itd_model import fit_delays
from robot_audition.calibration.onset_srp_phat import OnsetSrpPhat
from robot_audition.calibration.recording import (
    RECORDING_INSTRUCTIONS,
    CalibrationRecording,
    read_calibration_recording,
)
from robot_audition.calibration.time_offset import (
    TimeAlignment,
    estimate_time_alignment,
    find_first_rotation_sign,
    refine_time_alignment,
)
from robot_audition.errors import InputError
from robot_audition.microphones import Microphones
from robot_audition.settings.tracker import TrackerSettings
from robot_audition.tracking.inputs import Input

AZIMUTH_CELL_COUNT = 360
ITERATION_COUNT = 2  # of alternating between the ITD fit and the time alignment
MIN_YAW_RANGE_RAD = math.radians(40)  # while the talker speaks
# One talker in a noisy room gives about 0.9. Two talkers, or none, give 0.5 to 0.65.
MIN_EXPLAINED_FRACTION = 0.75


@dataclass(frozen=True, eq=False)
class Calibration:
    microphones: Microphones  # the result
    channel_mapping: ChannelMapping
    time_alignment: TimeAlignment
    recording: CalibrationRecording  # with its channel order and polarity corrected
    azimuth: np.ndarray  # (windows,) of the talker, from the head
    explained_fraction: float  # of the steered response, by one stationary talker


def calibrate_microphones(
    inputs: Iterable[Input],
    microphones: Microphones | None = None,
    settings: TrackerSettings | None = None,
    first_turn: Literal["left", "right"] | None = None,
) -> Calibration:
    """Of `microphones`, only the positions and the choice of channels are used.

    `first_turn` is the direction of the head's first rotation. None assumes left, and rejects the
    result that a first rotation to the right would produce.
    """
    configured = microphones or Microphones()
    geometry = Microphones(configured.positions_m, channels=configured.channels)
    recording = read_calibration_recording(inputs, geometry, settings or TrackerSettings())
    srp_phat = OnsetSrpPhat(geometry, recording.rate, AZIMUTH_CELL_COUNT)

    sign = find_first_rotation_sign(recording) * (-1 if first_turn == "right" else 1)
    phases = srp_phat.compute_pair_phases(recording.spectra)
    alignment = estimate_time_alignment(recording, phases, sign)
    if (span := np.ptp(np.quantile(alignment.yaw, [0.02, 0.98]))) < MIN_YAW_RANGE_RAD:
        raise InputError(
            f"The head turns through only {math.degrees(span):.0f} degrees: "
            "turn it at least 45 degrees to each side, and up to 90 if it can"
        )
    mapping = estimate_channel_mapping(
        geometry, recording.spectra, recording.frequency_hz, alignment.yaw
    )
    spectra = recording.spectra[:, list(mapping.order)]
    spectra[:, list(mapping.inverted)] *= -1

    channels = geometry.channels or range(geometry.count)
    result = replace(
        geometry,
        head_radius_m=mapping.radius_m,
        channels=tuple(channels[index] for index in mapping.order),
        inverted=mapping.inverted,
        motion_sign=alignment.sign,
    )
    talker_azimuth = mapping.talker_azimuth
    for _ in range(ITERATION_COUNT):
        if result.positions_m is None:
            phases, sphere = spectra[:, 0] * spectra[:, 1].conj(), replace(result, measured=None)
            measured, shift = fit_delays(
                sphere, phases, recording.frequency_hz, talker_azimuth - alignment.yaw
            )
            result, talker_azimuth = replace(result, measured=measured), talker_azimuth + shift
        srp_phat = OnsetSrpPhat(result, recording.rate, AZIMUTH_CELL_COUNT)
        fit = srp_phat.compute_steered_response(srp_phat.compute_pair_phases(spectra))
        refined = refine_time_alignment(recording, alignment, fit, talker_azimuth)
        talker_azimuth, alignment = (
            talker_azimuth + float((refined.yaw - alignment.yaw).mean()),
            refined,
        )

    azimuth = talker_azimuth - alignment.yaw
    if (explained := _compute_explained_fraction(fit, azimuth)) < MIN_EXPLAINED_FRACTION:
        raise InputError(
            f"One talker who stays put explains only {explained:.0%} of the sound: "
            f"check --mics and, in a quiet room, {RECORDING_INSTRUCTIONS}"
        )
    if abs(mapping.talker_azimuth) > MAX_FRONTAL_AZIMUTH_RAD:
        raise InputError(
            f"The talker seems to be at {math.degrees(mapping.talker_azimuth):.0f} degrees "
            "at the start: "
            f"check that x is forward in --mics, and {RECORDING_INSTRUCTIONS}"
        )
    has_changed_both = sign != configured.motion_sign and result.channels != tuple(channels)
    if has_changed_both and not first_turn:
        raise InputError(
            "Both the channel order and the pose's sign seem reversed, which is also how a first "
            "turn to the right appears: say which way the head really turned first, with "
            "--first-turn left or --first-turn right"
        )
    result = replace(result, audio_offset_s=alignment.offset_s)
    return Calibration(
        result, mapping, alignment, replace(recording, spectra=spectra), azimuth, explained
    )


def _compute_explained_fraction(fit: np.ndarray, azimuth: np.ndarray) -> float:
    """The response at `azimuth`, from 0 (as at a random one) to 1 (as at each window's peak)."""
    fit = fit - fit.mean(axis=1, keepdims=True)
    cell = np.rint((azimuth / (2 * np.pi) + 0.5) * AZIMUTH_CELL_COUNT).astype(int)
    cell %= AZIMUTH_CELL_COUNT
    return float(fit[np.arange(len(fit)), cell].sum() / (fit.max(axis=1).sum() + 1e-9))
