"""One FLAC file for each speaker, aligned with the recording."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import soundfile

from robot_audition.io.files.text import make_file_stem
from robot_audition.separation.separator import Voice
from robot_audition.tracking.outputs import Meeting

BLOCK_SAMPLES = 1 << 18  # samples copied at a time
SAMPLE_DTYPE = np.dtype(np.float32)


class SeparatedAudioWriter:
    """Spools each live speaker's audio, since only the final result says which ids merge."""

    def __init__(self, output_directory: Path) -> None:
        self._output_directory = output_directory
        output_directory.mkdir(parents=True, exist_ok=True)
        self._spool = tempfile.TemporaryDirectory(prefix=".voices-", dir=output_directory)
        self._rate = self._sample_count = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.cleanup()

    def add_audio(self, voices: Iterable[Voice]) -> None:
        for voice in voices:
            self._rate = voice.rate
            self._sample_count = max(self._sample_count, voice.offset + len(voice.samples))
            if voice.samples.any():  # silence is left as a hole in the file
                path = self._get_spool_path(voice.speaker.id)
                with path.open("r+b" if path.exists() else "wb") as file:
                    file.seek(voice.offset * SAMPLE_DTYPE.itemsize)
                    file.write(voice.samples.tobytes())

    def finish(self, meeting: Meeting, gaps: Sequence[tuple[float, float]] = ()) -> list[Path]:
        """Write NAME.flac for each speaker who has a turn.

        Each of `gaps` is a position in the added audio and a duration of silence to insert there,
        both in seconds.
        """
        paths: list[Path] = []
        speakers = {turn.speaker.id: turn.speaker for turn in meeting.turns} if self._rate else {}
        for speaker_id, speaker in sorted(speakers.items()):
            stem = make_file_stem(speaker.name)
            while stem.casefold() in {path.stem.casefold() for path in paths}:
                stem += f"_{speaker_id}"
            paths.append(self._output_directory / f"{stem}.flac")
            merged_ids = [
                i for i in meeting.merged if _resolve_speaker_id(meeting, i) == speaker_id
            ]
            sources = map(self._get_spool_path, [speaker_id, *merged_ids])
            self._write_flac(paths[-1], [path for path in sources if path.exists()], gaps)
        self._spool.cleanup()
        return paths

    def _get_spool_path(self, speaker_id: int) -> Path:
        return Path(self._spool.name) / str(speaker_id)

    def _write_flac(
        self, path: Path, sources: list[Path], gaps: Sequence[tuple[float, float]]
    ) -> None:
        segments = [(round(end_s * self._rate), round(gap_s * self._rate)) for end_s, gap_s in gaps]
        with soundfile.SoundFile(os.fsencode(path), "w", self._rate, 1, "PCM_16") as file:
            start = 0
            for end, silence_count in [*segments, (self._sample_count, 0)]:
                for offset in range(start, end, BLOCK_SAMPLES):
                    file.write(_mix_sources(sources, offset, min(BLOCK_SAMPLES, end - offset)))
                for offset in range(0, silence_count, BLOCK_SAMPLES):
                    file.write(np.zeros(min(BLOCK_SAMPLES, silence_count - offset), np.int16))
                start = end


def _mix_sources(sources: list[Path], offset: int, sample_count: int) -> np.ndarray:
    block, byte_offset = np.zeros(sample_count, np.float32), offset * SAMPLE_DTYPE.itemsize
    for source in sources:
        if byte_offset < source.stat().st_size:
            samples = np.fromfile(source, SAMPLE_DTYPE, sample_count, offset=byte_offset)
            block[: len(samples)] += samples
    return block.clip(-1, 1)


def _resolve_speaker_id(meeting: Meeting, speaker_id: int) -> int:
    while speaker_id in meeting.merged:
        speaker_id = meeting.merged[speaker_id]
    return speaker_id
