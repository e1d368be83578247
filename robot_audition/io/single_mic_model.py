"""Model files: a NumPy archive of plain arrays and a JSON header. They hold no executable code."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from robot_audition.errors import InputError
from robot_audition.io.files.atomic import write_atomically
from robot_audition.io.files.text import validate_file
from robot_audition.single_mic.default import DefaultModel
from robot_audition.single_mic.labels import Pose, Position
from robot_audition.single_mic.model import Model
from robot_audition.single_mic.vad import RATE_HZ

if TYPE_CHECKING:
    from robot_audition.single_mic.paper.phonemes import PhonemeModels

FORMAT = "robot_audition single-mic"
# The feature definitions are part of the format. Version 2 adds the default method's cepstral
# envelope. A file states the lowest version that can store it.
VERSION = 2
MAX_BYTES = 500e6  # 200 positions with 72 orientations each take 200 MB


def save_model(path: Path, model: Model, channel: int = 0) -> None:
    poses = [
        [p.position.name, p.position.azimuth_deg, p.position.distance_m, p.orientation_deg]
        for p in model.poses
    ]
    header = {
        "version": model.format_version,
        "method": model.method,
        "poses": poses,
        "channel": channel,
    }
    _write_archive(path, header, model.to_arrays())


def load_model(path: str | Path) -> tuple[Model, int]:
    """The model, and the audio channel that it was trained on."""
    with _open_archive(Path(path)) as (header, arrays):
        if header["method"] == "clean":
            raise InputError(f"{path} is a clean-speech model: give it to `train` as --clean")
        poses = tuple(
            Pose(
                Position(
                    str(name), _parse_optional_number(azimuth), _parse_optional_number(distance)
                ),
                _parse_optional_number(orientation),
            )
            for name, azimuth, distance, orientation in header["poses"]
        )
        model: Model
        if header["method"] == "paper":
            from robot_audition.single_mic.paper.model import PaperModel

            model = PaperModel.from_arrays(poses, arrays)
        elif header["method"] == "default":
            model = DefaultModel.from_arrays(poses, arrays, header["version"])
        else:
            raise ValueError("unknown method")
        model.validate_model()  # inconsistent shapes fail here, not at the first utterance
        return model, abs(int(header["channel"]))


def save_clean_model(path: Path, clean: "PhonemeModels") -> None:
    _write_archive(path, {"version": 1, "method": "clean"}, clean.to_arrays())


def load_clean_model(path: Path) -> "PhonemeModels":
    """The phoneme HMMs of a clean-speech model, or of any model of the paper's method."""
    from robot_audition.single_mic.paper.model import extract_transfer_features
    from robot_audition.single_mic.paper.phonemes import PhonemeModels

    with _open_archive(path) as (header, arrays):
        if header["method"] == "default":
            raise InputError(
                f"{path} holds no clean speech: make one with `single-mic train-clean`"
            )
        clean = PhonemeModels.from_arrays(arrays)
        extract_transfer_features(clean, [np.ones(RATE_HZ // 4, np.float32)])
        return clean


def _parse_optional_number(value: Any) -> float | None:
    return None if value is None else float(np.asarray_chkfinite(value, float))


def _write_archive(path: Path, header: dict[str, Any], arrays: Mapping[str, Any]) -> None:
    text = json.dumps({"format": FORMAT, **header})
    with write_atomically(path) as partial, partial.open("wb") as file:
        np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)


@contextmanager
def _open_archive(path: Path) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """Any failure to parse the contents, also within the `with` block, becomes an InputError."""
    validate_file(path, MAX_BYTES)
    try:
        with zipfile.ZipFile(path) as listing:
            if sum(member.file_size for member in listing.infolist()) > MAX_BYTES:
                raise ValueError("too large")
        with np.load(path, allow_pickle=False) as archive:
            header = json.loads(archive["header"].tobytes())
            if header["format"] != FORMAT:
                raise ValueError("another format")
            if header["version"] > VERSION:
                raise InputError(
                    f"{path} is a newer model (version {header['version']}; this release reads up "
                    f"to {VERSION}): upgrade robot_audition, or train it again"
                )
            arrays = {name: np.asarray_chkfinite(archive[name]) for name in archive.files}
        with np.errstate(divide="raise", invalid="raise"):
            yield header, arrays
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        ArithmeticError,
        EOFError,
        LookupError,
        MemoryError,
        OSError,
        RuntimeError,
        TypeError,
        ValueError,
    ):
        raise InputError(
            f"{path} is damaged or is not a single-mic model: copy or train it again"
        ) from None
