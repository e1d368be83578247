"""The speech in a manifest's recordings, read in blocks so that a long one takes little memory."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import soxr

from robot_audition.errors import InputError, Problem
from robot_audition.io.files.audio_file import AudioFile
from robot_audition.io.single_mic.manifest import ManifestEntry
from robot_audition.single_mic.labels import (
    MIN_CLIPS_PER_CLASS,
    Clip,
    Pose,
    format_clip_count_error,
)
from robot_audition.single_mic.vad import RATE_HZ, Utterance, find_utterances, replace_non_finite

MAX_CLIPS = 40_000  # about 12 hours of speech, and 4 GB of memory to train on it
MAX_LISTED_ROWS = 5
MIN_RECOMMENDED_CLIPS = 15  # below this many for a class, orientation is little better than a guess
MIN_RECOMMENDED_TAKES = 4


def open_entry(entry: ManifestEntry) -> AudioFile:
    try:
        return AudioFile(entry.path)
    except InputError as error:
        raise _add_row_context(entry, error) from None


def read_utterances(entry: ManifestEntry, channel: int = 0) -> Iterator[Utterance]:
    """The utterances in `channel`, which is ignored for a mono file."""
    file = open_entry(entry)
    try:
        if channel >= file.channels > 1:
            raise InputError(
                f"--channel={channel} is out of range: {entry.path} has {file.channels} channels, "
                f"expected 0 to {file.channels - 1}"
            )
        yield from find_utterances(
            _iter_resampled_blocks(file, channel if file.channels > 1 else 0)
        )
        if file.problems:
            raise InputError(f"{entry.path} is cut off or damaged: copy or record it again")
    except InputError as error:
        raise _add_row_context(entry, error) from None


def _add_row_context(entry: ManifestEntry, error: InputError) -> InputError:
    return InputError(f"{entry.location}: {error}") if entry.location else error


def _iter_resampled_blocks(file: AudioFile, channel: int) -> Iterator[np.ndarray]:
    blocks = (replace_non_finite(chunk.samples[:, channel]) for chunk in file.iter_chunks())
    if file.rate == RATE_HZ:
        yield from blocks
    else:
        stream = soxr.ResampleStream(file.rate, RATE_HZ, 1)
        yield from map(stream.resample_chunk, blocks)
        yield stream.resample_chunk(np.empty(0, np.float32), last=True)


def read_clips(
    entries: Sequence[ManifestEntry], channel: int = 0, for_training: bool = True
) -> tuple[list[Clip], list[Problem]]:
    """The labelled speech, and warnings. Raises if a class has too little to train on."""
    clips: list[Clip] = []
    silent: list[ManifestEntry] = []
    first_row: dict[Pose, str] = {}
    for entry in entries:
        assert entry.pose is not None
        first_row.setdefault(entry.pose, entry.location)
        previous_count = len(clips)
        for utterance in read_utterances(entry, channel):
            clips += [
                Clip(segment, entry.pose, entry.recording) for segment in utterance.split_segments()
            ]
            if len(clips) > MAX_CLIPS:
                raise InputError(
                    f"{entry.location}: the speech so far makes over {MAX_CLIPS:,} clips "
                    "of a second: "
                    "use fewer recordings; a minute for each class is plenty"
                )
        if len(clips) == previous_count:
            silent.append(entry)
    problems = [create_no_speech_problem(silent, channel)] if silent else []
    if not for_training:
        if silent and not clips:
            raise InputError(f"{problems[0].message} Give recordings of speech")
        return clips, problems
    counts = Counter(clip.pose for clip in clips)
    for pose, location in first_row.items():
        if counts[pose] < MIN_CLIPS_PER_CLASS:
            silent_entries = [entry for entry in silent if entry.pose == pose]
            cause = (
                f". {create_no_speech_problem(silent_entries, channel).message}"
                if silent_entries
                else ""
            )
            raise InputError(f"{location}: {format_clip_count_error(pose, counts[pose])}{cause}")
    return clips, problems + _check_class_sizes(clips, counts)


def create_no_speech_problem(entries: Sequence[ManifestEntry], channel: int) -> Problem:
    listed = [
        f"{e.file} ({e.location})" if e.location else e.file for e in entries[:MAX_LISTED_ROWS]
    ]
    more = f" and {len(entries) - len(listed)} more" if len(entries) > len(listed) else ""
    stereo = open_entry(entries[0]).channels > 1
    hint = f" Channel {channel} was read: --channel picks another." if stereo else ""
    return Problem("no_speech", f"No speech was found in {'; '.join(listed)}{more}.{hint}")


def _check_class_sizes(clips: Sequence[Clip], counts: Counter[Pose]) -> list[Problem]:
    takes = Counter(pose for pose, _ in {(clip.pose, clip.recording) for clip in clips})
    orientation_counts = Counter(pose.position for pose in counts)
    small_classes = [
        pose
        for pose in counts
        if orientation_counts[pose.position] > 1
        and (counts[pose] < MIN_RECOMMENDED_CLIPS or takes[pose] < MIN_RECOMMENDED_TAKES)
    ]
    message = (
        f"Orientation will be unreliable: {len(small_classes)} of "
        f"{len(counts)} classes have under {MIN_RECOMMENDED_CLIPS} s of speech "
        f"or under {MIN_RECOMMENDED_TAKES} "
        "recordings. Record each class several times, stepping away and back in between."
    )
    return [Problem("thin_classes", message)] if small_classes else []
