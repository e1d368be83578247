"""The optional models and the enrolled voices that a run uses."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from robot_audition.acoustics.speaker_model import SpeakerModel, Voiceprint
from robot_audition.errors import InputError
from robot_audition.io.speaker_database import SpeakerDatabase
from robot_audition.io.transcription import Transcriber


@dataclass(frozen=True)
class SpeakerRecognition:
    """The `speaker_model` and `enrolled` arguments of a `Tracker`."""

    model: SpeakerModel | None = None
    enrolled: dict[str, Voiceprint] = field(default_factory=dict)


def load_speaker_recognition(model_name: str | None, directory: Path | None) -> SpeakerRecognition:
    """Load `--speaker-model` and the voices in `--speaker-db`, either of which may be absent."""
    model = _load_speaker_model(model_name) if model_name else None
    if not directory:
        return SpeakerRecognition(model)
    database = SpeakerDatabase(directory, model)
    if not database.path.exists():
        raise InputError(
            f"--speaker-db={directory} has no speaker database: check the path, or create it with "
            "`robot-audition speakers enroll`"
        )
    return SpeakerRecognition(model, database.read_voiceprints())


@lru_cache(maxsize=1)  # a worker of a batch loads it once
def _load_speaker_model(name: str) -> SpeakerModel:
    from robot_audition.acoustics.pretrained_speaker_model import load_speaker_model

    return load_speaker_model(name)


@lru_cache(maxsize=1)
def load_transcriber(name_or_directory: str, language: str | None) -> Transcriber:
    return Transcriber(name_or_directory, language)
