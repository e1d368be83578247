"""Atomic writes: a result appears whole or not at all, and never replaces an input."""

import errno
import hashlib
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from robot_audition.errors import InputError

# Some network file systems have no locks. Writing works there, but a second run is not detected.
_NO_LOCK_SUPPORT = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP)

if sys.platform == "win32":
    import msvcrt

    def _lock_file(file: BinaryIO, wait: bool) -> None:
        msvcrt.locking(file.fileno(), msvcrt.LK_LOCK if wait else msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    def _lock_file(file: BinaryIO, wait: bool) -> None:
        fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)


def _acquire_lock(path: Path, wait: bool) -> BinaryIO:
    """Lock the file `path`. The operating system releases the lock if the process is killed."""
    while True:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("ab")
        try:
            _lock_file(file, wait)
        except (BlockingIOError, PermissionError):
            file.close()
            raise InputError(
                f"Another run is writing in {path.parent}: wait for it to end, or choose another "
                "output directory"
            ) from None
        except OSError as error:
            if error.errno not in _NO_LOCK_SUPPORT:
                raise
        with suppress(FileNotFoundError):  # the previous holder deleted it, so lock a new one
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                return file
        file.close()


@contextmanager
def create_temporary_directory(parent: Path, key: str, wait: bool) -> Iterator[Path]:
    """Create an empty, hidden directory in `parent`, from which a rename is atomic.

    One process at a time holds each `key`; another waits, or gets InputError unless `wait`. The
    name depends only on `key`, so the next holder removes what a killed process left.
    """
    directory = parent / f".partial-{hashlib.sha256(os.fsencode(key)).hexdigest()[:8]}"
    lock_path = directory.with_suffix(".lock")
    new_directories = [each for each in (parent, *parent.parents) if not os.path.lexists(each)]
    try:
        lock = _acquire_lock(lock_path, wait)
    except OSError as error:
        reason = "it is a file" if parent.is_file() else error.strerror
        raise InputError(f"Cannot write in {parent} ({reason}): choose another directory") from None
    try:
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(mode=0o700)
        yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)
        with lock, suppress(OSError):
            lock_path.unlink()
        for new_directory in new_directories:
            with suppress(OSError):  # it holds results, of this process or another
                new_directory.rmdir()


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, whose file replaces `path` if the block succeeds."""
    if path.is_dir():
        raise InputError(f"{path} is a directory: give a file name")
    with create_temporary_directory(path.parent, path.name, wait=True) as temporary_directory:
        yield temporary_directory / path.name
        (temporary_directory / path.name).replace(path)


def write_text(path: Path, text: str) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", errors="replace")


def validate_output_paths(
    outputs: Iterable[Path], inputs: Iterable[Path | None], option: str = "--out"
) -> None:
    """Raise InputError if an output is one of the inputs, under any name, or contains one."""
    sources = [path for path in inputs if path is not None and path.exists()]
    for output in filter(Path.exists, outputs):
        for source in sources:
            if output.samefile(source) or output.resolve() in source.resolve().parents:
                raise InputError(
                    f"Writing {output} would overwrite the input {source}: choose another {option}"
                )
