"""Ownership of the files in an output directory.

A manifest lists the SHA-256 of each file that a run wrote, and the identity of its source. The
next run of that source replaces the files whose hashes still match. Whatever else it would replace,
or leave to be mistaken for its own results, moves to a new subdirectory `previous-N`.
"""

import hashlib
import json
import os
import shutil
import signal
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from robot_audition.errors import InputError
from robot_audition.io.files.atomic import create_temporary_directory, validate_output_paths

MANIFEST_VERSION = 1
MAX_MANIFEST_BYTES = 100e6
BACKUP_PREFIX = "previous-"
MAX_LISTED_NAMES = 6
IDENTITY_BLOCK_COUNT, IDENTITY_BLOCK_BYTES = 32, 8192


@dataclass
class StagedOutputs:
    directory: Path  # write the files here; it has the name of the output directory
    record: dict[str, Any] = field(default_factory=dict)  # further keys for the manifest's file
    notice: str = ""  # after the block: one line that says what was moved, if anything was

    def clear_files(self) -> None:
        shutil.rmtree(self.directory)
        self.directory.mkdir()

    def list_files(self) -> list[str]:
        """Return the names of the staged files, relative to `directory`."""
        paths = (path for path in self.directory.rglob("*") if path.is_file())
        return sorted(path.relative_to(self.directory).as_posix() for path in paths)


@dataclass(frozen=True)
class Manifest:
    sources: frozenset[str]
    hashes: dict[str, str]  # by file name, relative to the output directory
    is_edited: bool


def compute_identity(paths: Iterable[Path]) -> str:
    """Hash the size and evenly spaced blocks of each file, in time independent of its size.

    The identity survives a copy or a rename, and differs between recordings of the same name.
    """
    digest = hashlib.sha256()
    for path in paths:
        size = path.stat().st_size
        digest.update(b"%d:" % size)
        with path.open("rb") as file:
            for offset in range(0, size, max(size // IDENTITY_BLOCK_COUNT, IDENTITY_BLOCK_BYTES)):
                file.seek(offset)
                digest.update(file.read(IDENTITY_BLOCK_BYTES))
    return digest.hexdigest()


@contextmanager
def stage_outputs(
    output_directory: Path,
    manifest_name: str,
    sources: Collection[str],
    inputs: Collection[Path] = (),
    patterns: Iterable[str] = (),
) -> Iterator[StagedOutputs]:
    """Stage files that appear in `output_directory` together if the block succeeds.

    An earlier run's files are replaced only if `sources` includes all of that run's. Files that
    match the glob `patterns` are treated as earlier results even if no manifest lists them.
    `inputs` are never moved or replaced. Raises InputError while another run with this
    `manifest_name` writes in the directory.
    """
    with create_temporary_directory(output_directory, manifest_name, wait=False) as temporary:
        staged = StagedOutputs(temporary / (output_directory.resolve().name or "root"))
        staged.directory.mkdir()
        yield staged
        hashes = {name: _hash_file(staged.directory / name) for name in staged.list_files()}
        content = staged.record | {
            "manifest": {"version": MANIFEST_VERSION, "sources": sorted(sources), "files": hashes}
        }
        content["manifest"]["sha256"] = _hash_content(content)
        text = json.dumps(content, indent=1) + "\n"
        (staged.directory / manifest_name).write_text(text, encoding="utf-8")

        new_names = [*hashes, manifest_name]  # the manifest last, so that it marks a whole result
        validate_output_paths([output_directory / name for name in new_names], inputs)
        owned, foreign = _classify_existing_files(
            output_directory, new_names, sources, inputs, patterns
        )
        with _defer_interrupts():
            staged.notice = _move_to_backup(output_directory, foreign)
            for name in new_names:
                (output_directory / name).parent.mkdir(parents=True, exist_ok=True)
                (staged.directory / name).replace(output_directory / name)
            for name in owned - set(new_names):
                (output_directory / name).unlink()
            for name in owned | foreign:
                _remove_empty_parents(output_directory, name)


def remove_staged_outputs(output_directory: Path, manifest_name: str) -> None:
    """Remove what a killed run had staged, unless another run is writing there now."""
    with suppress(InputError), create_temporary_directory(output_directory, manifest_name, False):
        pass
    with suppress(OSError):  # it holds results
        output_directory.rmdir()


def read_json_object(path: Path) -> dict[str, Any]:
    """Return the JSON object in `path`, or an empty one if there is none."""
    with suppress(OSError, ValueError, RecursionError):
        if path.is_file() and path.stat().st_size <= MAX_MANIFEST_BYTES:
            content = json.loads(path.read_bytes())
            return content if isinstance(content, dict) else {}
    return {}


def read_manifest(path: Path) -> Manifest | None:
    content = read_json_object(path)
    with suppress(KeyError, TypeError, ValueError, AttributeError):  # not a manifest of ours
        manifest = content["manifest"]
        if manifest["version"] == MANIFEST_VERSION:
            is_edited = manifest.pop("sha256") != _hash_content(content)
            return Manifest(frozenset(manifest["sources"]), dict(manifest["files"]), is_edited)
    return None


def has_intact_outputs(output_directory: Path, manifest_name: str, source: str) -> bool:
    """Return whether the directory has every file that a run of `source` wrote."""
    manifest = read_manifest(output_directory / manifest_name)
    if not manifest or source not in manifest.sources:
        return False
    return all((output_directory / name).is_file() for name in manifest.hashes)


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _hash_content(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _classify_existing_files(
    directory: Path,
    new_names: list[str],
    sources: Collection[str],
    inputs: Collection[Path],
    patterns: Iterable[str],
) -> tuple[set[str], set[str]]:
    """Return the names of the entries that may be deleted, and of those that must be moved."""
    manifest_name = new_names[-1]
    manifest = read_manifest(directory / manifest_name) or Manifest(frozenset(), {}, True)
    is_own_run = not manifest.is_edited and manifest.sources <= set(sources)
    names = {*new_names, *filter(_is_inner_name, manifest.hashes)}
    for pattern in filter(_is_inner_name, patterns):
        names |= {path.relative_to(directory).as_posix() for path in directory.glob(pattern)}
    resolved_inputs = [path.resolve() for path in inputs]
    owned: set[str] = set()
    foreign: set[str] = set()
    for name in names:
        # A file or a link can be where a subdirectory belongs. Nothing is touched through it.
        parents = [parent.as_posix() for parent in reversed(Path(name).parents[:-1])]
        if obstacles := [parent for parent in parents if not _is_directory(directory / parent)]:
            if name in new_names and os.path.lexists(directory / obstacles[0]):
                validate_output_paths([directory / obstacles[0]], inputs)
                foreign.add(obstacles[0])
            continue
        path = directory / name
        if not os.path.lexists(path) or any(
            each.is_relative_to(path.resolve()) for each in resolved_inputs
        ):
            continue
        is_owned = (
            is_own_run
            and path.is_file()
            and not path.is_symlink()
            and (name == manifest_name or manifest.hashes.get(name) == _hash_file(path))
        )
        (owned if is_owned else foreign).add(name)
    return owned, foreign


def _is_inner_name(name: str) -> bool:
    """A manifest may have been edited or copied, so its names are not trusted to stay inside."""
    path = Path(name)
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts


def _is_directory(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _move_to_backup(directory: Path, names: set[str]) -> str:
    if not names:
        return ""
    candidates = (directory / f"{BACKUP_PREFIX}{number}" for number in count(1))
    backup_directory = next(path for path in candidates if not os.path.lexists(path))
    for name in sorted(names):
        if os.path.lexists(directory / name):  # unless it has moved with its parent
            (backup_directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).rename(backup_directory / name)
    top_names = sorted({name.partition("/")[0] for name in names})
    listed = ", ".join(top_names[:MAX_LISTED_NAMES])
    if len(top_names) > MAX_LISTED_NAMES:
        listed += f" and {len(top_names) - MAX_LISTED_NAMES} more"
    return f"Moved {listed} to {backup_directory} (edited, or not written from this input)"


def _remove_empty_parents(directory: Path, name: str) -> None:
    with suppress(OSError):
        for parent in Path(name).parents[:-1]:
            (directory / parent).rmdir()


@contextmanager
def replace_signal_handlers(signal_numbers: Iterable[int], handler: Any) -> Iterator[None]:
    """Install `handler` during the block. Does nothing off the main thread, which alone may."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    previous = {n: signal.signal(n, handler) for n in signal_numbers if is_main_thread}
    try:
        yield
    finally:
        for signal_number, previous_handler in previous.items():
            signal.signal(signal_number, previous_handler)


@contextmanager
def _defer_interrupts() -> Iterator[None]:
    """Deliver Ctrl-C and SIGTERM after the block, so that old and new results are never mixed."""
    received: list[int] = []
    with replace_signal_handlers((signal.SIGINT, signal.SIGTERM), lambda n, _: received.append(n)):
        yield
    for signal_number in received:
        signal.raise_signal(signal_number)
