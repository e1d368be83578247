"""The diagnostic plot of a calibration."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from robot_audition.calibration.calibrate import AZIMUTH_CELL_COUNT, Calibration
from robot_audition.calibration.onset_srp_phat import OnsetSrpPhat
from robot_audition.calibration.time_offset import OFFSETS_S, pool_by_yaw
from robot_audition.geometry import wrap_angle
from robot_audition.microphones import Microphones

BANDS_HZ = ((400, 700), (1000, 1400), (2200, 3200))
STYLES = (("#0072B2", "o"), ("#D55E00", "s"), ("#009E73", "^"))
MIN_WINDOWS_PER_POINT = 5


def save_plot(calibration: Calibration, path: Path) -> None:
    figure = Figure(figsize=(10, 7), layout="constrained")
    is_head = calibration.microphones.measured is not None
    axes = figure.subplot_mosaic("AA;BC" if is_head else "A;B")
    _plot_azimuth_track(axes["A"], calibration)
    _plot_time_offset(axes["B"], calibration)
    if is_head:
        _plot_delays(axes["C"], calibration)
    figure.savefig(path, dpi=110, format="png")


def _plot_azimuth_track(axes: Axes, calibration: Calibration) -> None:
    recording = calibration.recording
    srp_phat = OnsetSrpPhat(calibration.microphones, recording.rate, AZIMUTH_CELL_COUNT)
    fit = srp_phat.compute_steered_response(srp_phat.compute_pair_phases(recording.spectra))
    fit[:, srp_phat.rear_mask] = 0
    is_strong = fit.max(axis=1) > np.median(fit.max(axis=1))
    observed = np.degrees(srp_phat.azimuth[fit.argmax(axis=1)])
    axes.plot(
        recording.time[is_strong],
        observed[is_strong],
        ".",
        color=STYLES[0][0],
        ms=4,
        label="measured",
    )
    expected = np.degrees(wrap_angle(calibration.azimuth))
    axes.plot(recording.time, expected, "k", lw=0.8, label="from the pose")
    axes.set(xlabel="Time (s)", ylabel="Azimuth from the head (degrees)")
    axes.set_title("The talker, once corrected: the dots should follow the line", loc="left")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderpad=0)


def _plot_time_offset(axes: Axes, calibration: Calibration) -> None:
    alignment = calibration.time_alignment
    axes.plot(OFFSETS_S * 1000, alignment.sharpness / alignment.sharpness.max(), color=STYLES[0][0])
    axes.axvline(alignment.offset_s * 1000, color="k", lw=0.8)
    axes.set(xlabel="Audio stamped late by (ms)", ylabel="Agreement of sound and pose")
    axes.set_title(
        f"Clock offset: {alignment.offset_s * 1000:.0f} ms; expect one clear peak", loc="left"
    )


def _plot_delays(axes: Axes, calibration: Calibration) -> None:
    recording, head = calibration.recording, calibration.microphones
    phases = np.ascontiguousarray(recording.spectra[:, 0] * recording.spectra[:, 1].conj())
    centres, sums, counts = pool_by_yaw(calibration.azimuth, phases.view(np.float32))
    is_shown = (counts > MIN_WINDOWS_PER_POINT) & (np.abs(centres) <= np.pi / 2)
    centres, observed = centres[is_shown], sums.view(np.complex64)[is_shown]
    line = np.linspace(-np.pi / 2, np.pi / 2, 91)
    for (low, high), (colour, marker) in zip(BANDS_HZ, STYLES, strict=True):
        band = (recording.frequency_hz >= low) & (recording.frequency_hz <= high)
        hz = recording.frequency_hz[band]
        fitted = head.compute_itd(centres, hz)
        error = np.angle((observed[:, band] * np.exp(-2j * np.pi * hz * fitted)).sum(axis=1))
        points = fitted.mean(axis=1) + error / (2 * np.pi * hz.mean())
        label = f"{low} to {high} Hz"
        axes.plot(np.degrees(centres), points * 1e6, marker, color=colour, ms=3, label=label)
        axes.plot(np.degrees(line), head.compute_itd(line, hz).mean(1) * 1e6, color=colour, lw=1)
    default = Microphones().compute_itd(line, hz).mean(axis=1) * 1e6
    axes.plot(np.degrees(line), default, "k:", label=f"default head, {label}")
    axes.set(xlabel="Azimuth from the head (degrees)", ylabel="Left ear leads by (microseconds)")
    axes.set_title("ITD: measured (points) and fitted (lines)", loc="left")
    axes.legend(frameon=False, fontsize="small")
