"""Track many recordings at once, on this machine's cores or on a Dask cluster."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from robot_audition.errors import InputError
from robot_audition.io.files.atomic import validate_output_paths
from robot_audition.io.files.csv_table import format_csv
from robot_audition.io.files.output_directory import has_intact_outputs, stage_outputs
from robot_audition.io.files.text import replace_surrogates
from robot_audition.io.recording import get_recording_name
from robot_audition.pipeline.executors import JobResult, Task, run_locally, run_on_cluster
from robot_audition.pipeline.job import BAG_METADATA_FILENAME, Job
from robot_audition.pipeline.run_record import RUN_RECORD_FILENAME, read_run_record

SUMMARY_FILENAME, SUMMARY_MANIFEST_FILENAME = "summary.csv", "summary.json"
COLUMNS = ("recording", "status", "duration_s", "speakers", "turns", "speaking_s", "problems")
_RESERVED_NAMES = {SUMMARY_FILENAME, SUMMARY_MANIFEST_FILENAME, "", ".", ".."}


def make_output_directory_names(recordings: Sequence[Path]) -> list[str]:
    """Name a directory for each recording, with as much of its path as makes the name unique."""
    paths = [path.absolute() for path in recordings]
    if repeated := [path for path, count in Counter(paths).items() if count > 1]:
        raise InputError(f"{repeated[0]} is given twice: name each recording once")
    common_count = len(Path(os.path.commonpath([path.parent for path in paths])).parts)
    for names in (
        [get_recording_name(path) for path in paths],
        ["-".join((*path.parent.parts[common_count:], path.stem)) for path in paths],
        ["-".join(path.parts[common_count:]) for path in paths],
    ):
        if len({*map(str.casefold, names)} - _RESERVED_NAMES) == len(names):
            return names
    return [f"{number}-{name}" for number, name in enumerate(names, 1)]


def run_batch(
    jobs: Sequence[Job],
    output_directory: Path,
    worker_count: int | None,
    dask_address: str | None,
    force: bool,
    progress: Callable[[float], None] | None = None,
) -> tuple[list[JobResult], str]:
    """Run the `jobs` whose results are missing or out of date, and write the summary table.

    Returns each job's result, and the notice of any files that the summary displaced. `progress`
    is called with the fraction of jobs that have ended.
    """
    inputs = [path for job in jobs for path in job.list_input_files()]
    validate_output_paths([output_directory / SUMMARY_FILENAME], inputs)
    tasks = [Task(job, job.compute_fingerprint()) for job in map(_make_paths_absolute, jobs)]
    sources: dict[Task, str] = {}
    for task in tasks:
        with suppress(OSError):  # the job itself reports an unreadable recording
            if task.job.list_recording_files():
                sources[task] = task.job.compute_recording_identity()
    results = {
        task: result
        for task, source in sources.items()
        if not force and (result := _load_cached_result(task, source))
    }
    with stage_outputs(
        output_directory, SUMMARY_MANIFEST_FILENAME, set(sources.values()), inputs
    ) as staged:
        if pending := [task for task in tasks if task not in results]:
            execution = (
                run_on_cluster(pending, dask_address)
                if dask_address
                else run_locally(pending, worker_count)
            )
            with closing(execution):
                for task, result in execution:
                    results[task] = result
                    if progress:
                        progress(len(results) / len(jobs))
        ordered = [results[task] for task in tasks]
        rows = [
            (*build_summary_row(job, result), job.out.name)
            for job, result in zip(jobs, ordered, strict=True)
        ]
        text = replace_surrogates(format_csv([*COLUMNS, "folder"], rows))
        (staged.directory / SUMMARY_FILENAME).write_text(text, encoding="utf-8")
    return ordered, staged.notice


def build_summary_row(job: Job, result: JobResult) -> tuple[object, ...]:
    """Return the values of COLUMNS."""
    if not (summary := result.summary):
        return str(job.recording), result.status, "", "", "", "", result.error
    return (
        str(job.recording),
        result.status,
        summary.duration_s,
        sum(row.turns > 0 for row in summary.speakers),
        sum(row.turns for row in summary.speakers),
        round(float(sum(row.speaking_s for row in summary.speakers)), 2),
        " ".join(problem.message for problem in summary.problems),
    )


def _make_paths_absolute(job: Job) -> Job:
    """Workers need not share this process's working directory."""
    paths: dict[str, Path | str] = {
        name: value.absolute() for name, value in vars(job).items() if isinstance(value, Path)
    }
    for name in ("mics", "speaker_model", "whisper_model"):  # each is a name or a path
        if (value := getattr(job, name)) and Path(value).exists():
            paths[name] = str(Path(value).absolute())
    return replace(job, **paths)  # type: ignore[arg-type]


def _load_cached_result(task: Task, source: str) -> JobResult | None:
    job, record = task.job, read_run_record(task.job.out)
    if not record or record.fingerprint != task.fingerprint:
        return None
    has_bag = not job.bag_out or (job.bag_out / BAG_METADATA_FILENAME).is_file()
    if has_bag and has_intact_outputs(job.out, RUN_RECORD_FILENAME, source):
        return JobResult("unchanged", record.summary)
    return None
