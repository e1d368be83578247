"""The separator's compiled loop: multichannel spectra in, a spectrum for each talker out."""

from typing import NamedTuple

import numpy as np
from numba import complex64, float64, int64

from robot_audition.kernels import kernel
from robot_audition.microphones import Microphones
from robot_audition.separation.source_selection import (
    MAX_INTERFERERS,
    select_sources,
    update_presence,
)
from robot_audition.separation.steering import (
    SteeringModel,
    add_whitened,
    build_steering_model,
    estimate_lone_talker_at_ears,
    get_response,
)
from robot_audition.separation.wiener import separate_sources, suppress_echo
from robot_audition.tracking.method import (
    ECHO_CANCELLED,
    ECHO_POWER,
    PITCH,
    ROBOT_SPEAKING,
    ROLL,
)

WINDOW_FRAMES = 3  # on each side of the frame at a window's centre


class SlotState(NamedTuple):
    """What the separator keeps between windows, with a row for each sound and speaker."""

    presence: np.ndarray  # (slots,) from 0 to 1
    directions: np.ndarray  # (slots, 2): room azimuth and elevation
    mask_priors: np.ndarray  # (slots, bins)
    smoothed_power: np.ndarray  # (slots, bins)


def create_slot_state(slot_count: int, bin_count: int) -> SlotState:
    shapes = (), (2,), (bin_count,), (bin_count,)
    return SlotState(*(np.zeros((slot_count, *shape), np.float32) for shape in shapes))


@kernel
def _estimate_sources(
    model: SteeringModel,
    state: SlotState,
    spectra: np.ndarray,
    slots: np.ndarray,
    projections: np.ndarray,
) -> np.ndarray:
    microphone_count, _, bin_count = model.whitening.shape
    if len(slots) == 1 and len(model.tables) == 2:
        out = np.empty((1, 2, bin_count), np.float32)
        estimate_lone_talker_at_ears(model.tables, projections[0, 0], spectra, out[0])
        return out
    whitened = np.zeros((len(slots) + 1, microphone_count, 2, bin_count), np.float32)
    presence = np.empty(len(slots))
    for microphone in range(microphone_count):
        add_whitened(model.whitening, microphone, spectra[microphone], whitened[0])
        for source in range(len(slots)):
            response = get_response(model.tables, microphone, projections[source, microphone])
            add_whitened(model.whitening, microphone, response, whitened[source + 1])
            presence[source] = state.presence[slots[source]]
    return separate_sources(whitened[0], whitened[1:], presence, slots, state.mask_priors)


@kernel(
    signature=lambda: (
        build_steering_model(Microphones(), np.arange(2.0)),
        create_slot_state(1, 2),
        complex64[:, :, ::1],
        int64[::1],
        float64[:, ::1],
        float64[::1],
        float64[:, :, ::1],
        int64,
        float64,
    )
)
def separate_windows(
    model: SteeringModel,
    state: SlotState,
    spectra: np.ndarray,
    centres: np.ndarray,
    frames: np.ndarray,
    yaw: np.ndarray,
    sources: np.ndarray,
    lookahead_frames: int,
    bin_hz: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Return (window, slot) for each talker in each window, and their (bins,) spectra.

    `spectra` is (windows, microphones, bins or more). `centres` is each window's row of `frames`
    (a `Frames.table`), of `yaw` and of the source states `sources`.
    """
    microphone_count, _, bin_count = model.whitening.shape
    max_talkers = 3 if microphone_count == 2 else 4
    slots = np.empty(max_talkers + MAX_INTERFERERS, np.int64)
    projections = np.empty((len(slots), microphone_count))
    indices = np.empty((len(spectra) * max_talkers, 2), np.int64)
    out, used = np.empty((len(indices), bin_count), np.complex64), 0
    for window, centre in enumerate(centres):
        frame, is_muted = frames[centre], False
        for row in frames[max(centre - WINDOW_FRAMES, 0) : centre + WINDOW_FRAMES]:
            is_muted |= row[ROBOT_SPEAKING] != 0 and row[ECHO_CANCELLED] == 0
        upcoming = sources[centre : centre + WINDOW_FRAMES + lookahead_frames]
        update_presence(upcoming, frame[ROBOT_SPEAKING] != 0, state.presence, state.directions)
        talker_count, count = select_sources(
            model.axes,
            state.presence,
            state.directions,
            yaw[centre],
            frame[PITCH : ROLL + 1],
            slots,
            projections,
        )
        if is_muted or not talker_count:
            continue
        estimates = _estimate_sources(model, state, spectra[window], slots[:count], projections)
        for talker in range(talker_count):
            estimate, slot = estimates[talker], slots[talker]
            if frame[ECHO_CANCELLED]:
                suppress_echo(estimate, frame[ECHO_POWER:], bin_hz, state.smoothed_power[slot])
            for k in range(bin_count):
                out[used, k] = complex(estimate[0, k], estimate[1, k])
            indices[used, 0], indices[used, 1] = window, slot
            used += 1
    return indices[:used], out[:used]
