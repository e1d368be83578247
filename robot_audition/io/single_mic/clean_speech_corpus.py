"""A directory of clean speech, with transcripts or phone label files, for the paper's method."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from robot_audition.errors import InputError, Problem
from robot_audition.io.files.audio_file import AudioFile, read_audio
from robot_audition.io.files.text import open_text, parse_number
from robot_audition.single_mic.paper.mfcc import compute_mfcc
from robot_audition.single_mic.paper.training import PAUSE_LABEL, Sentence
from robot_audition.single_mic.vad import resample_audio

AUDIO_SUFFIXES = (".wav", ".flac", ".ogg", ".mp3")
LABEL_SUFFIXES = (".lab", ".phn", ".LAB", ".PHN")
PAUSE_LABELS = {"sil", "silb", "sile", "sp", "pau", "h#", "epi"}
MAX_TEXT_BYTES = 100e6
MAX_DURATION_S = 60.0  # aligning a file takes time with the square of its length
HTK_TICK_S = 1e-7


def read_clean_speech(directory: Path) -> tuple[list[Sentence], list[Problem]]:
    transcripts = (
        _read_transcripts(directory / "text.tsv") if (directory / "text.tsv").exists() else {}
    )
    sentences, skipped = [], []
    for path in sorted(p for p in directory.rglob("*") if p.suffix.lower() in AUDIO_SUFFIXES):
        file = AudioFile(path)
        if file.duration > MAX_DURATION_S:
            raise InputError(
                f"{path} lasts {file.duration:.0f} s, over the limit of {MAX_DURATION_S:g} s: "
                "cut it into sentences"
            )
        labels = next(filter(Path.is_file, map(path.with_suffix, LABEL_SUFFIXES)), None)
        relative = path.relative_to(directory)
        names = (relative.as_posix(), relative.with_suffix("").as_posix(), path.name, path.stem)
        text = next((transcripts[name] for name in names if name in transcripts), "")
        phonemes, ends_s = (
            _read_phone_labels(labels, file) if labels else (convert_to_phonemes(text), None)
        )
        samples, rate = read_audio(path)
        sentence = Sentence(compute_mfcc(resample_audio(samples[:, 0], rate)), phonemes, ends_s)
        if sentence.has_enough_frames:
            sentences.append(sentence)
        else:
            skipped.append(path.name)
    if not sentences:
        raise InputError(
            f"{directory} holds no usable clean speech: give audio files with a text.tsv (name, "
            "tab, English transcript), or with a .lab or .phn file of phones beside each"
        )
    message = (
        f"{len(skipped)} of {len(skipped) + len(sentences)} clean files were left out, such as "
        f"{', '.join(skipped[:3])}: no transcript, one too long for the audio, or a word that the "
        "English dictionary lacks."
    )
    return sentences, [Problem("clean_skipped", message)] if skipped else []


def _read_transcripts(path: Path) -> dict[str, str]:
    with open_text(path, MAX_TEXT_BYTES) as file:
        rows = (line.strip().split("\t" if "\t" in line else None, 1) for line in file)
        return {row[0].strip(' "'): row[1] for row in rows if len(row) == 2}


@cache
def _load_pronunciation_dictionary() -> Callable[[str], str | None]:
    from pocketsphinx import Decoder

    lookup: Callable[[str], str | None] = Decoder(lm=None, loglevel="FATAL").lookup_word
    return lookup


def convert_to_phonemes(text: str) -> list[str]:
    """The phonemes of English text, with a pause between words. Empty if a word is unknown."""
    phonemes = [PAUSE_LABEL]
    normalized = text.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    for word in re.findall(r"\w+(?:'\w+)*", normalized):
        if not (pronunciation := _load_pronunciation_dictionary()(word)):
            return []
        phonemes += [*pronunciation.lower().split(), PAUSE_LABEL]
    return phonemes


def _read_phone_labels(path: Path, audio: AudioFile) -> tuple[list[str], list[float]]:
    """Lines of `start end phone`, or Festival's `end colour phone`."""
    phonemes: list[str] = []
    ends: list[float] = []
    with open_text(path, MAX_TEXT_BYTES) as file:
        lines = [line.split() for line in file]
    is_festival = ["#"] in lines
    first_line = lines.index(["#"]) + 1 if is_festival else 0
    for line_number, cells in enumerate(lines[first_line:], first_line + 1):
        if not cells:
            continue
        end = parse_number(cells[0 if is_festival else 1]) if len(cells) > 2 else None
        if end is None or end <= 0 or (ends and end < ends[-1]):
            raise InputError(
                f"{path}, line {line_number}: give `start end phone`, in order of time"
            )
        name = PAUSE_LABEL if cells[2].lower() in PAUSE_LABELS else cells[2]
        if name == PAUSE_LABEL and phonemes[-1:] == [PAUSE_LABEL]:
            ends[-1] = end
        else:
            phonemes.append(name)
            ends.append(end)
    # Seconds, samples and HTK's ticks differ so much that the audio's duration identifies the unit.
    units_s = (1.0, 1 / audio.rate, HTK_TICK_S)
    for unit_s in units_s:
        if not ends or ends[-1] * unit_s < 1.1 * audio.duration:
            return phonemes, [end * unit_s for end in ends]
    raise InputError(f"{path} runs past the end of its audio: check that the two belong together")
