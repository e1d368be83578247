"""The figures and tables of paper_experiment.py."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from robot_audition.tracking.method import FRAME_RATE_HZ

Results = dict[str, dict[str, list[dict]]]  # by method, pose noise and run

AZIMUTHS_DEG = np.arange(-90, 91)
CORRELOGRAM_S, SEGMENTATION_S = 20, 30  # as much as the paper shows
STYLES = {
    "default": ("default method", "#000000", "*"),
    "paper-i": ("i: baseline", "#0072b2", "o"),
    "paper-ii": ("ii: pitch holds the speaker", "#009e73", "s"),
    "paper-iii": ("iii: fragments", "#d55e00", "^"),
    "paper-iv": ("iv: both", "#cc79a7", "v"),
}
OUTPUTS = {"final": "Final turns", "live": "Live decisions"}


def plot_correlogram(summaries: list[np.ndarray], true_azimuth: np.ndarray, path: Path) -> None:
    figure = Figure((9, 6.5), layout="constrained")
    *images, truth = figure.subplots(3, sharex=True, sharey=True)
    frames = slice(CORRELOGRAM_S * FRAME_RATE_HZ)
    titles = ("Summary cross-correlogram, each frame scaled to its peak", "Summed over fragments")
    for axes, summary, title in zip(images, summaries, titles, strict=True):
        scaled = summary[frames] / summary[frames].max(axis=1, keepdims=True).clip(1e-9)
        extent = (0, len(scaled) / FRAME_RATE_HZ, -90, 90)
        axes.imshow(scaled.T, "Greys", vmin=0, aspect="auto", origin="lower", extent=extent)
        axes.set_title(title)
    degrees = np.degrees(true_azimuth[frames])
    truth.plot(np.arange(len(degrees)) / FRAME_RATE_HZ, degrees, "k.", markersize=2)
    truth.set(title="The true speaker's seat", xlabel="Time (s)", yticks=range(-90, 91, 45))
    figure.supylabel("Azimuth from the head (degrees)", fontsize="medium")
    figure.savefig(path, dpi=90)


def plot_segmentations(
    results: Results, noise: str, truth: list, seats: list[str], path: Path
) -> None:
    panels = [("True turns", "#777777", truth)]
    for method, runs in results.items():
        (label, colour, _), run = STYLES[method], runs[noise][0]
        title = f"{label}; frame DER of the whole meeting {run['final']:.0f}%"
        panels.append((title, colour, run["turns"]))
    figure = Figure((9, 0.7 + (0.4 + 0.18 * len(seats)) * len(panels)), layout="constrained")
    rows = figure.subplots(len(panels), sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, (title, colour, turns) in zip(rows, panels, strict=True):
        for row, seat in enumerate(seats):
            bars = [(start, end - start) for name, start, end in turns if name == seat]
            axes.broken_barh(bars, (row - 0.4, 0.8), color=colour)
        axes.set_title(title, loc="left", fontsize="medium")
        axes.set_yticks(range(len(seats)), seats, parse_math=False)
    rows[-1].set(xlabel="Time (s)", xlim=(0, min(SEGMENTATION_S, max(end for *_, end in truth))))
    figure.suptitle("True pose" if noise == "0" else f"Pose noise of {noise} degrees")
    figure.savefig(path, dpi=90)


def get_error_rates(runs: dict[str, list[dict]], output: str) -> np.ndarray:
    """Frame DER as (noises, runs)."""
    return np.array([[run[output] for run in trials] for trials in runs.values()])


def compute_mean_and_error(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return values.mean(axis=1), values.std(axis=1, ddof=1) / np.sqrt(values.shape[1])


def plot_error_curves(results: Results, path: Path) -> None:
    figure = Figure((9, 4.2), layout="constrained")
    for axes, output in zip(figure.subplots(1, 2, sharey=True), OUTPUTS, strict=True):
        for index, (method, runs) in enumerate(results.items()):
            label, colour, marker = STYLES[method]
            x_positions = np.arange(len(runs)) + 0.05 * (index - (len(results) - 1) / 2)
            mean, error = compute_mean_and_error(get_error_rates(runs, output))
            axes.errorbar(
                x_positions, mean, error, label=label, color=colour, marker=marker, capsize=2
            )
            axes.set_xticks(range(len(runs)), ["no pose" if n == "none" else n for n in runs])
        axes.set(title=OUTPUTS[output], xlabel="Pose noise (standard deviation, degrees)")
        axes.grid(alpha=0.3)
    figure.axes[0].set(ylabel="Frame DER (%), mean and standard error", ylim=(0, None))
    figure.axes[0].legend()
    figure.savefig(path, dpi=90)


def format_tables(results: Results) -> str:
    """Markdown. Differences pair the runs that share a meeting and its pose noise."""
    lines = []
    for output, title in OUTPUTS.items():
        rows = {method: get_error_rates(runs, output) for method, runs in results.items()}
        for system, base in (("ii", "i"), ("iii", "i"), ("iv", "iii")):
            if {f"paper-{system}", f"paper-{base}"} <= set(rows):
                rows[f"{system} minus {base}"] = rows[f"paper-{system}"] - rows[f"paper-{base}"]
        noises = ["no pose" if n == "none" else f"{n}°" for n in next(iter(results.values()), {})]
        lines += ["", f"| {title} | {' | '.join(noises)} |", "|---" * (len(noises) + 1) + "|"]
        for name, values in rows.items():
            cells = (
                f"{m:.1f} ± {e:.1f}" for m, e in zip(*compute_mean_and_error(values), strict=True)
            )
            lines.append(f"| {name} | {' | '.join(cells)} |")
    return "\n".join(lines)
