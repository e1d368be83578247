"""The recognised text of one utterance."""

from dataclasses import dataclass

from robot_audition.tracking.outputs import Speaker


@dataclass(frozen=True)
class Transcript:
    speaker: Speaker
    start: float
    end: float
    azimuth: float
    text: str
    language: str  # Whisper's code, such as "en"
