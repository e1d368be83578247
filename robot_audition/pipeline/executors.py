"""Execution of jobs in worker processes: local ones, or those of a Dask cluster."""

import signal
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import ExitStack, suppress
from multiprocessing import get_context
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple, Self

from robot_audition.errors import InputError, propagate_interrupts
from robot_audition.io.files.output_directory import remove_staged_outputs, replace_signal_handlers
from robot_audition.pipeline.job import Job
from robot_audition.pipeline.run_record import BAG_MANIFEST_FILENAME, RUN_RECORD_FILENAME, Summary

CONNECT_TIMEOUT_S = 10


class Task(NamedTuple):
    job: Job
    fingerprint: str  # as the sender computed it


class JobResult(NamedTuple):
    status: str  # done, unchanged or failed
    summary: Summary | None = None
    error: str = ""


def run_locally(
    tasks: Sequence[Task], worker_count: int | None
) -> Generator[tuple[Task, JobResult]]:
    """Yield the results as they come. `worker_count` defaults to the number of cores."""
    from joblib import cpu_count  # unlike the standard library's, it honours a container's quota

    worker_count = min(worker_count or cpu_count(), len(tasks))
    if worker_count == 1:
        yield from ((task, _run_task(*task)) for task in tasks)
        return
    pending = deque(tasks)
    running: dict[Any, _Worker] = {}  # by connection
    with ExitStack() as stack:
        idle = [stack.enter_context(_Worker()) for _ in range(worker_count)]
        while pending or running:
            while pending and idle:
                worker = idle.pop()
                worker.submit_task(pending.popleft())
                running[worker.connection] = worker
            for connection in wait(list(running)):
                worker = running.pop(connection)
                yield worker.receive_result()
                if pending:
                    idle.append(worker if worker.is_alive() else stack.enter_context(_Worker()))


class _Worker:
    """A process that runs one task at a time, so that its death costs only that task.

    It ignores Ctrl-C, which the terminal sends to every process. The parent terminates it instead,
    which also works within compiled code.
    """

    def __init__(self) -> None:
        context = get_context("spawn")
        self.connection, child_connection = context.Pipe()
        self._process = context.Process(target=_run_worker, args=(child_connection,), daemon=True)
        self._task: Task | None = None
        with replace_signal_handlers([signal.SIGINT], signal.SIG_IGN), child_connection:
            self._process.start()  # inherits the disposition

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        self._process.join()
        self.connection.close()
        if self._task:
            _remove_staged_outputs(self._task.job)

    def is_alive(self) -> bool:
        return self._process.is_alive()

    def submit_task(self, task: Task) -> None:
        self._task = task
        with suppress(OSError):  # `receive_result` reports a dead process
            self.connection.send(task)

    def receive_result(self) -> tuple[Task, JobResult]:
        assert self._task
        try:
            result = self.connection.recv()
        except (EOFError, OSError):
            self._process.join()
            _remove_staged_outputs(self._task.job)
            cause = f"exit code {self._process.exitcode}; -9 usually means a lack of memory"
            result = JobResult("failed", error=f"Its worker process died ({cause})")
        task, self._task = self._task, None
        return task, result


def _run_worker(connection: Connection) -> None:
    with suppress(EOFError, OSError):  # the parent has died
        while True:
            connection.send(_run_task(*connection.recv()))


def _remove_staged_outputs(job: Job) -> None:
    remove_staged_outputs(job.out, RUN_RECORD_FILENAME)
    if job.bag_out:
        remove_staged_outputs(job.bag_out, BAG_MANIFEST_FILENAME)


def run_on_cluster(tasks: Sequence[Task], address: str) -> Generator[tuple[Task, JobResult]]:
    """Yield the results as they come from the workers of the Dask scheduler at `address`."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise InputError("--dask needs Dask: install the package with its `dask` extra") from None
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_S)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at --dask={address}: check it") from None
    with client:
        futures = client.map(_run_task, *zip(*tasks, strict=True), pure=False)
        task_by_future = dict(zip(futures, tasks, strict=True))
        for future in as_completed(futures):
            try:
                result = future.result()
            except Exception as error:  # the worker died, or lacks this package
                result = JobResult("failed", error=f"The Dask worker failed: {error!r}")
            yield task_by_future[future], result


def _run_task(job: Job, fingerprint: str) -> JobResult:
    from robot_audition.pipeline.run import run_job

    try:
        with propagate_interrupts():
            return JobResult("done", run_job(job, fingerprint=fingerprint))
    except (InputError, OSError) as error:
        return JobResult("failed", error=str(error))
    except Exception as error:  # a bug that one recording triggers must not stop the others
        return JobResult("failed", error=f"{error!r}: track this recording alone for a traceback")
