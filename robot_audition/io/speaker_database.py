"""The speaker database: a directory with one JSON file of enrolled names and their embeddings."""

import hashlib
import json
import math
import os
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from robot_audition.acoustics.speaker_model import SpeakerModel, Voiceprint
from robot_audition.errors import InputError
from robot_audition.io.files.atomic import write_atomically
from robot_audition.io.files.text import is_printable, open_text

FILENAME = "speakers.json"
FORMAT, FORMAT_VERSION = "robot_audition.speakers", 1
MAX_SPEAKERS = 1000
MAX_NAME_LENGTH = 100
MAX_FILE_BYTES = 50_000_000
BUILT_IN_PREFIX = "built-in:"


def normalize_speaker_name(name: str) -> str:
    """Return `name` as the database stores it, or raise InputError."""
    normalized = unicodedata.normalize("NFC", name).strip()
    if not (0 < len(normalized) <= MAX_NAME_LENGTH and is_printable(normalized)):
        raise InputError(
            f"name={name[:MAX_NAME_LENGTH]!r} is invalid: expected 1 to {MAX_NAME_LENGTH} "
            "printable characters"
        )
    return normalized


def compute_model_identifier(speaker_model: SpeakerModel | None) -> str:
    if speaker_model:
        return speaker_model.identifier
    weights = files("robot_audition.acoustics").joinpath("speaker_embedding.npz").read_bytes()
    return BUILT_IN_PREFIX + hashlib.sha256(weights).hexdigest()


def _describe_model(identifier: str) -> str:
    checksum = identifier.rpartition(":")[2][:8]
    if identifier.startswith(BUILT_IN_PREFIX):
        return f"the built-in embedding (version {checksum})"
    return f"a --speaker-model whose SHA-256 starts with {checksum}"


class SpeakerDatabase:
    """Voiceprints by name, all of one model. `speaker_model=None` is the built-in embedding.

    Nothing is written before `enroll`. `read_durations` and `remove` work with any model.
    """

    def __init__(self, directory: Path, speaker_model: SpeakerModel | None = None) -> None:
        self.path = directory.expanduser() / FILENAME
        self._identifier = compute_model_identifier(speaker_model)
        if self.path.parent.is_file():
            raise InputError(f"--speaker-db={directory} is a file: give a directory")

    def read_voiceprints(self) -> dict[str, Voiceprint]:
        identifier, voiceprints = self._read_file()
        if identifier != self._identifier:
            raise InputError(
                f"{self.path} was made with {_describe_model(identifier)}, not with "
                f"{_describe_model(self._identifier)}: use that model, or enroll the speakers "
                "again in another --speaker-db directory"
            )
        return voiceprints

    def read_durations(self) -> dict[str, float]:
        """Return the seconds of enrolled speech by name."""
        return {name: voiceprint.duration_s for name, voiceprint in self._read_file()[1].items()}

    def enroll(self, name: str, voiceprint: Voiceprint) -> Voiceprint:
        """Store `voiceprint`, pooled with any earlier one of `name`, and return the result."""
        name = normalize_speaker_name(name)
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._replace_file() as document:
            voiceprints = self.read_voiceprints()
            if previous := voiceprints.get(name):
                total_s = previous.duration_s + voiceprint.duration_s
                total = previous.duration_s * previous.embedding
                total = total + voiceprint.duration_s * voiceprint.embedding
                voiceprint = Voiceprint(total / total_s, total_s)
            elif len(voiceprints) >= MAX_SPEAKERS:
                raise InputError(f"{self.path} has the limit of {MAX_SPEAKERS} names: remove one")
            document |= _encode_document(self._identifier, voiceprints | {name: voiceprint})
        return voiceprint

    def remove(self, name: str) -> None:
        """Delete `name` and its embedding. The database keeps no copy or history."""
        name = normalize_speaker_name(name)
        with self._replace_file() as document:
            identifier, voiceprints = self._read_file()
            if voiceprints.pop(name, None) is None:
                raise InputError(
                    f"name={name!r} is not in {self.path}: `speakers list` shows the names"
                )
            document |= _encode_document(identifier, voiceprints)

    @contextmanager
    def _replace_file(self) -> Iterator[dict[str, Any]]:
        """Yield a document to fill. Other writers wait, so the block may read the old file."""
        with write_atomically(self.path) as temporary_path:
            document: dict[str, Any] = {}
            yield document
            temporary_path.touch(mode=0o600)
            with temporary_path.open("w", encoding="utf-8") as file:
                json.dump(document, file, ensure_ascii=False, allow_nan=False)
                file.flush()
                os.fsync(file.fileno())  # a robot may lose power at any time

    def _read_file(self) -> tuple[str, dict[str, Voiceprint]]:
        """Return the model's identifier and the voiceprints. An empty database fits any model."""
        if not self.path.exists():
            return self._identifier, {}
        with open_text(self.path, MAX_FILE_BYTES) as file:
            text = file.read()
        try:
            document = json.loads(text)
            if document["format"] != FORMAT:
                raise ValueError(f"format={document['format']!r}")
            is_newer = document["version"] > FORMAT_VERSION
            voiceprints = {} if is_newer else _decode_voiceprints(document["speakers"])
            identifier = str(document["model"]) if voiceprints else self._identifier
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            raise InputError(
                f"{self.path} is not a valid speaker database ({type(error).__name__}: "
                f"{str(error)[:100]}): restore it, or choose another --speaker-db directory"
            ) from None
        if is_newer:
            raise InputError(
                f"{self.path} has format version {document['version']}, and this release reads "
                f"up to {FORMAT_VERSION}: upgrade robot_audition"
            )
        return identifier, voiceprints


def _encode_document(identifier: str, voiceprints: dict[str, Voiceprint]) -> dict[str, Any]:
    speakers = [
        {"name": name, "duration_s": float(duration_s), "embedding": embedding.tolist()}
        for name, (embedding, duration_s) in sorted(voiceprints.items())
    ]
    return {"format": FORMAT, "version": FORMAT_VERSION, "model": identifier, "speakers": speakers}


def _decode_voiceprints(speakers: list[dict[str, Any]]) -> dict[str, Voiceprint]:
    voiceprints = {}
    for speaker in speakers:
        name = normalize_speaker_name(speaker["name"])
        embedding, duration_s = np.array(speaker["embedding"], float), float(speaker["duration_s"])
        is_valid = embedding.shape == (len(speakers[0]["embedding"]),) and embedding.any()
        if not (is_valid and np.isfinite(embedding).all() and 0 < duration_s < math.inf):
            raise ValueError(f"invalid embedding or duration_s for {name!r}")
        if name in voiceprints:
            raise ValueError(f"{name!r} occurs twice")
        voiceprints[name] = Voiceprint(embedding, duration_s)
    return voiceprints
