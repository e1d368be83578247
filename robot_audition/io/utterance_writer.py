"""One WAV file for each utterance, and a table of them."""

import math
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from robot_audition.io.files.atomic import write_text
from robot_audition.io.files.csv_table import format_csv
from robot_audition.io.files.results import round_degrees, round_known
from robot_audition.io.files.text import make_file_stem
from robot_audition.separation.utterances import Utterance
from robot_audition.tracking.dialogue.final_speakers import FinalSpeakers
from robot_audition.tracking.outputs import Meeting

TABLE_FILENAME = "utterances.csv"
COLUMNS = (
    *("file", "speaker", "start", "end", "audio_start"),
    *("azimuth_deg", "elevation_deg", "range_m", "facing_probability"),
)


class UtteranceWriter:
    """Writes into a new or staged `output_directory`. Final names are known only in `finish`."""

    def __init__(self, output_directory: Path) -> None:
        self._output_directory = output_directory
        self._written: list[tuple[Path, Utterance]] = []  # without their samples
        output_directory.mkdir(parents=True, exist_ok=True)

    def add(self, utterances: Iterable[Utterance]) -> None:
        for utterance in utterances:
            path = self._output_directory / f".live-{len(self._written)}.wav"
            samples = utterance.samples.clip(-1, 1)
            soundfile.write(os.fsencode(path), samples, utterance.rate, "PCM_16", format="WAV")
            self._written.append((path, replace(utterance, samples=np.empty(0, np.float32))))

    def finish(self, meeting: Meeting, time_origin: float = 0.0) -> list[Path]:
        """Name the files NUMBER_SPEAKER.wav by start, and write the table. Return all paths."""
        final_speakers, paths, rows = FinalSpeakers(meeting), [], []
        digit_count = max(len(str(len(self._written))), 4)
        for number, (path, each) in enumerate(sorted(self._written, key=lambda w: w[1].start), 1):
            name = final_speakers.find_speaker(each.speaker, each.start, each.end).name
            filename = f"{number:0{digit_count}}_{make_file_stem(name)}.wav"
            paths.append(path.replace(self._output_directory / filename))
            times = (
                round_known(time - time_origin, 3) for time in (each.start, each.end, each.time)
            )
            position = round_degrees(each.azimuth), round_known(each.elevation, 1, math.degrees(1))
            estimates = round_known(each.range, 2), round_known(each.facing, 2)
            rows.append((filename, name, *times, *position, *estimates))
        write_text(self._output_directory / TABLE_FILENAME, format_csv(COLUMNS, rows))
        return [*paths, self._output_directory / TABLE_FILENAME]
