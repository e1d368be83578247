"""The description of what `track` does with one recording."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from robot_audition.io import speaker_database
from robot_audition.io.files.channel_files import list_channel_files
from robot_audition.io.files.output_directory import compute_identity
from robot_audition.io.recording import is_bag
from robot_audition.io.transcription import DEFAULT_WHISPER_MODEL
from robot_audition.settings.input_decoder import BagSettings
from robot_audition.settings.outputs import OutputSettings
from robot_audition.settings.tracker import TrackerSettings

BAG_METADATA_FILENAME = "metadata.yaml"


@dataclass(frozen=True)
class Job:
    """The arguments of `track`, for one recording. The fields are named after the flags."""

    recording: Path
    out: Path
    pose: Path | None = None
    seats: Path | None = None
    mics: str | None = None
    settings: TrackerSettings = field(default_factory=TrackerSettings)
    bag: BagSettings = field(default_factory=BagSettings)
    report: bool = True
    report_audio: bool = True
    reference: Path | None = None
    reference_seats: Path | None = None
    separate: bool = False
    bag_out: Path | None = None
    messages: OutputSettings = field(default_factory=OutputSettings)  # for `bag_out`
    playback: Path | None = None
    speaker_db: Path | None = None
    speaker_model: str | None = None  # a name or a path
    utterances: bool = False
    transcribe: bool = False
    whisper_model: str = DEFAULT_WHISPER_MODEL  # a name or a path
    language: str | None = None

    def list_recording_files(self) -> list[Path]:
        """Return the existing files of the recording itself: a bag's, or the audio."""
        path = self.recording
        path = path.parent if path.name == BAG_METADATA_FILENAME else path
        if is_bag(path) and path.is_dir():
            files = sorted(filter(is_bag, path.iterdir()))
        else:
            files = list_channel_files(path) or [path]
        return list(filter(Path.is_file, files))

    def list_input_files(self) -> list[Path]:
        """Return every existing file that the job reads."""
        paths = [self.pose, self.playback, self.seats, self.reference, self.reference_seats]
        paths.append(self.speaker_db and self.speaker_db / speaker_database.FILENAME)
        files = (Path(path) for path in (*paths, self.mics, self.speaker_model) if path)
        return self.list_recording_files() + list(filter(Path.is_file, files))

    def compute_recording_identity(self) -> str:
        """Return a hash that depends on the recording's contents and not on its name."""
        files = self.list_recording_files()
        return compute_identity(file for file in files if file.name != BAG_METADATA_FILENAME)

    def compute_fingerprint(self) -> str:
        """Return a hash that changes with the inputs, the settings and the program."""
        parts = (
            replace(self, out=Path()),
            _get_file_stats(self.list_input_files()),
            _get_source_stats(),
        )
        return hashlib.sha256(repr(parts).encode()).hexdigest()


def _get_file_stats(files: list[Path]) -> list[tuple[str, int, int]]:
    return [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files]


@cache
def _get_source_stats() -> list[tuple[str, int, int]]:
    package = Path(__file__).parents[1]
    return _get_file_stats(sorted([*package.rglob("*.py"), *package.glob("acoustics/*.np[yz]")]))
