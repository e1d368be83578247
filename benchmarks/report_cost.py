"""What the report of a long meeting costs: CPU, memory, size, and time in Chromium.

OMP_NUM_THREADS=1 python benchmarks/report_cost.py DIRECTORY [MINUTES]
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

NEXT_FRAME = "() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def run_command(*arguments: object) -> tuple[float, float]:
    """Seconds of CPU and peak megabytes."""
    argv = [sys.executable, "-m", "robot_audition.cli.main", *map(str, arguments)]
    process = subprocess.Popen(argv, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure_browser_times(report: Path) -> dict[str, float]:
    """Wall-clock seconds, drawn without a graphics card."""
    with sync_playwright() as driver:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page()

        def load_page() -> None:
            page.goto(report.resolve().as_uri())
            page.wait_for_selector("#timeline[data-view]")

        def seek_overview() -> None:
            page.click("#overview")
            page.wait_for_function("() => !document.querySelector('audio').seeking")

        steps = {
            "open": load_page,
            "seek": seek_overview,
            "show all": lambda: page.keyboard.press("0"),
        }
        seconds = {}
        for name, step in steps.items():
            start = time.perf_counter()
            step()
            page.evaluate(NEXT_FRAME)
            seconds[name] = time.perf_counter() - start
        return seconds


def main(output_directory: Path, duration_min: float) -> None:
    scene = ["--talkers", 6, "--walkers", 1, "--noise-db", -15, "--seed", 20, "--bag", "none"]
    cpu_s, megabytes = run_command(
        "simulate", "--out", output_directory, "--duration", 60 * duration_min, *scene
    )
    print(f"simulate, {duration_min:g} minutes: {cpu_s:.1f} s of CPU, {megabytes:.0f} MB\n")
    track = [
        "track",
        output_directory / "audio.wav",
        "--pose",
        output_directory / "gyro.csv",
        "--out",
        output_directory / "out",
    ]
    reference = ["--reference", output_directory / "truth.rttm"]
    report = output_directory / "out" / "report.html"
    run_command(*track, "--no-report")  # fills the compiler's cache
    print("| `track` | CPU, s | Peak memory, MB | Page, MB |\n|---|---|---|---|")
    for name, flags in {
        "`--no-report`": ["--no-report"],
        "`--no-report-audio`": ["--no-report-audio", *reference],
        "with the whole report": reference,
    }.items():
        cpu_s, megabytes = run_command(*track, *flags)
        size = f"{report.stat().st_size / 1e6:.1f}" if report.exists() else ""
        print(f"| {name} | {cpu_s:.1f} | {megabytes:.0f} | {size} |", flush=True)
    print(
        "\nChromium:",
        ", ".join(f"{name} {s:.2f} s" for name, s in measure_browser_times(report).items()),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]) if len(sys.argv) > 2 else 60)
