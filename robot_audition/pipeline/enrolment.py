"""Enrolment of a speaker from audio."""

from pathlib import Path

import numpy as np

from robot_audition.acoustics.speaker_model import SpeakerModel
from robot_audition.errors import InputError
from robot_audition.io.files.audio_file import AudioFile, read_audio
from robot_audition.io.speaker_database import SpeakerDatabase, normalize_speaker_name
from robot_audition.tracking.default.enrolment import compute_voiceprint

MAX_DURATION_S = 600


def _validate_duration(duration_s: float) -> None:
    if duration_s > MAX_DURATION_S:
        raise InputError(
            f"The audio lasts {duration_s:.0f} s, over the limit of {MAX_DURATION_S} s for "
            "enrolment: cut out a part in which only that person speaks"
        )


def read_enrolment_audio(path: Path) -> tuple[np.ndarray, int]:
    """Return (samples, channels) and the rate in Hz. A long file is refused before it is read."""
    _validate_duration(AudioFile(path).duration)
    return read_audio(path)


def enroll_samples(
    name: str,
    samples: np.ndarray,
    rate: int,
    database: SpeakerDatabase,
    speaker_model: SpeakerModel | None,
) -> tuple[float, float]:
    """Enroll the loudest channel. Return its seconds of speech, and the total for `name`."""
    name = normalize_speaker_name(name)
    _validate_duration(len(samples) / rate)
    database.read_voiceprints()  # refuses another model before the audio is processed
    samples = np.nan_to_num(samples, posinf=0, neginf=0)
    try:
        voiceprint = compute_voiceprint(
            samples[:, samples.std(axis=0).argmax()], rate, speaker_model
        )
    except InputError as error:
        raise InputError(f"Cannot enroll {name}: {error}") from None
    return voiceprint.duration_s, database.enroll(name, voiceprint).duration_s
