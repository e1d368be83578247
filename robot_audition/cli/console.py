"""Terminal output: progress, tables and the summaries of `track`."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from robot_audition.errors import Problem
from robot_audition.io.files.results import SOUND_EVENTS_FILENAME, SpeakerRow
from robot_audition.io.files.text import is_printable
from robot_audition.pipeline.batch import COLUMNS, SUMMARY_FILENAME, build_summary_row
from robot_audition.pipeline.executors import JobResult
from robot_audition.pipeline.job import Job
from robot_audition.pipeline.outputs import REPORT_FILENAME
from robot_audition.pipeline.run_record import Summary


@contextmanager
def show_progress_bar(label: str) -> Iterator[Callable[[float], None] | None]:
    """Yield a callback that takes the fraction done, or None if stderr is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(escape(sanitize_text(label)), total=1.0)
        yield lambda fraction: bar.update(task, completed=fraction)


def sanitize_text(text: str) -> str:
    """Replace control characters, so that names from users' files cannot control the terminal."""
    return "".join(character if is_printable(character) else "?" for character in text)


def print_message(text: str = "") -> None:
    print(sanitize_text(text))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print columns, with numbers aligned to the right and text to the left."""
    rows = list(rows)
    cells = [[_format_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    is_numeric = [any(isinstance(row[k], int | float) for row in rows) for k in range(len(header))]
    for row in cells:
        aligned = (
            cell.rjust(width) if is_number else cell.ljust(width)
            for cell, width, is_number in zip(row, widths, is_numeric, strict=True)
        )
        print_message("  " + "  ".join(aligned).rstrip())


def _format_cell(value: object) -> str:
    return f"{value:.1f}" if isinstance(value, float) else "" if value is None else str(value)


def format_audio_summary(duration_s: float, channels: int, rate: int) -> str:
    return f"{duration_s:.1f} s, {channels} channel{'s' * (channels != 1)}, {rate} Hz"


def print_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        print_message(f"Warning: {problem.message}")


def print_speakers(speakers: Sequence[SpeakerRow]) -> None:
    """Print the speakers as a table, leaving out the columns that are unknown for all."""
    header = [
        column
        for column in ("speaker", "azimuth_deg", "speaking_s", "turns", "elevation_deg", "range_m")
        if any(getattr(speaker, column) is not None for speaker in speakers)
    ]
    rows = [
        [*(getattr(speaker, c) for c in header), "front or back not settled" * speaker.ambiguous]
        for speaker in speakers
    ]
    if rows:
        print_table([*header, ""], rows)
    if not any(speaker.turns for speaker in speakers):
        print_message("No one was heard to speak.")


def print_summary(summary: Summary, output_directory: Path) -> None:
    audio = format_audio_summary(summary.duration_s, summary.channels, summary.rate)
    print_message(f"{summary.name}: {audio}")
    print_message(f"Microphones: {summary.microphones}")
    print_message(f"Head: {summary.head}")
    print_speakers(summary.speakers)
    if summary.sound_event_count:
        print_message(f"Other sounds: {summary.sound_event_count}, in {SOUND_EVENTS_FILENAME}")
    print_problems(summary.problems)
    for notice in summary.notices:
        print_message(notice)
    top_names = dict.fromkeys("".join(name.partition("/")[:2]) for name in summary.files)
    print_message(f"Wrote {', '.join(top_names)} in {output_directory}")
    if REPORT_FILENAME in top_names:
        print_message(f"Report: {output_directory / REPORT_FILENAME}")


def print_batch_summary(
    jobs: Sequence[Job], results: Sequence[JobResult], output_directory: Path, notice: str
) -> None:
    rows = list(map(build_summary_row, jobs, results))
    summaries = [result.summary for result in results if result.summary]
    for microphones in dict.fromkeys(summary.microphones for summary in summaries):
        print_message(f"Microphones: {microphones}")
    print_table(COLUMNS[:-1], [row[:-1] for row in rows])
    for job, result, row in zip(jobs, results, rows, strict=True):
        if row[-1]:
            print_message(f"{'Warning' if result.summary else 'Error'}: {job.out.name}: {row[-1]}")
    for line in filter(None, [*(line for each in summaries for line in each.notices), notice]):
        print_message(line)
    print_message(
        f"{output_directory} has {SUMMARY_FILENAME} and the results "
        f"of {len(summaries)} of {len(jobs)} recordings"
    )
