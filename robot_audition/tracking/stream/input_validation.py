"""Validate a `Tracker`'s arguments and inputs. Each error names the value and the fix."""

import math
from collections.abc import Mapping
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from robot_audition.errors import InputError
from robot_audition.microphones import Microphones
from robot_audition.tracking.inputs import AudioChunk, Playback

RATE_RANGE_HZ = (8_000, 192_000)
MAX_CHANNELS = 128  # a second axis that is longer than this and than the first must be time


def validate_arguments(microphones: object, seats: Mapping[str, float]) -> None:
    if not isinstance(microphones, Microphones):
        raise InputError(
            f"microphones is a {type(microphones).__name__}: give what "
            "robot_audition.io.microphone_file.load_microphones(preset_or_path) returns"
        )
    for name, azimuth in seats.items():
        if not abs(azimuth) <= math.tau:
            raise InputError(
                f"the seat {name!r} is at {azimuth:g}, outside -2 pi to 2 pi: "
                "give radians, as math.radians(degrees) does"
            )


def validate_audio_chunk(chunk: AudioChunk, microphone_count: int) -> None:
    _validate_signal(chunk, 2, "(samples, channels)")
    shape = chunk.samples.shape
    if len(shape) == 2 and shape[1] > max(shape[0], MAX_CHANNELS, microphone_count):
        raise InputError(
            f"AudioChunk.samples of shape {shape} looks transposed: "
            "give (samples, channels), as .T does"
        )


def validate_playback(playback: Playback) -> None:
    _validate_signal(playback, 1, "(samples,); mix several channels with .mean(axis=1)")


def _validate_signal(signal: AudioChunk | Playback, max_ndim: int, expected_shape: str) -> None:
    samples, rate, name = signal.samples, signal.rate, type(signal).__name__
    if not isinstance(samples, np.ndarray):
        raise InputError(
            f"{name}.samples is a {type(samples).__name__}: give a numpy array of floats"
        )
    if not 1 <= samples.ndim <= max_ndim or samples.dtype.kind != "f":
        raise InputError(
            f"{name}.samples is {samples.dtype} of shape {samples.shape}: "
            f"give floats from -1 to 1, as {expected_shape}"
        )
    if not (isinstance(rate, Real) and RATE_RANGE_HZ[0] <= rate <= RATE_RANGE_HZ[1]) or rate % 1:
        raise InputError(
            f"{name}.rate={rate!r} is not a supported sample rate: "
            f"expected an integer from {RATE_RANGE_HZ[0]} to {RATE_RANGE_HZ[1]} Hz"
        )


def copy_field(target: np.ndarray, values: ArrayLike, name: str, may_repeat: bool = False) -> None:
    """Copy the field `name` of a `Motion` or a `Position` into `target`, a row for each time.

    With `may_repeat`, a single row applies to all times.
    """
    try:
        array = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is invalid ({error}): give numbers") from None
    is_single_row = array.shape == target.shape[1:] and (may_repeat or len(target) == 1)
    if array.shape != target.shape and not is_single_row:
        raise InputError(
            f"{name} has shape {array.shape} for {len(target)} times: expected {target.shape}"
        )
    target[:] = array
