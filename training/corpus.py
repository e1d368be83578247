"""The corpus that build_corpus.py writes, decoded, labelled and split for validation."""

import re
import zlib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from scipy import ndimage, signal

RATE_HZ = 16_000
TEACHER_HOP = 512  # samples for each of the teacher's probabilities
FRAME = RATE_HZ // 100  # samples for each label
SPEECH_RANGE_DB = 33.0  # a frame this far below the loud ones is a pause
MAX_BRIDGED_FRAMES = 10  # shorter gaps are stop consonants
HELD_OUT_SPEAKER_MODULUS = 10  # one speaker in this many is held out
VOCAL_SOUNDS = re.compile("baby|dog|sneeze|rooster|[Aa]nimal|Cough|Human|cow|pig|horse|wolf|farm")
SPECTRUM_HZ = np.geomspace(100, 7500, 20)


class Group(NamedTuple):
    """All the audio of one speaker or one sound class."""

    is_vocal: bool  # a sound that an animal or a person makes, other than speech
    samples: np.ndarray  # float32 at RATE_HZ
    clip_edges: np.ndarray  # (clips + 1,) sample indices
    is_speech: np.ndarray  # for each FRAME
    phrases: np.ndarray  # (phrases, 2): first frame and end frame of each run of speech
    spectrum_db: np.ndarray  # long-term spectrum at SPECTRUM_HZ, less its mean


type Corpus = dict[str, list[Group]]  # by kind: speech, laughter, sound and music


def compute_frame_power(samples: np.ndarray, length: int = FRAME) -> np.ndarray:
    frames = samples[: len(samples) // length * length].reshape(-1, length)
    return np.einsum("ij,ij->i", frames, frames) / length + 1e-20


def find_runs(mask: np.ndarray) -> np.ndarray:
    """Return the (runs, 2) start and end indices of the runs of True in `mask`."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def fill_gaps(mask: np.ndarray, max_length: int) -> np.ndarray:
    return mask | ndimage.binary_closing(mask, np.ones(max_length + 1, bool))


def label_speech(samples: np.ndarray, speech_percent: np.ndarray) -> np.ndarray:
    """Mark frames that the teacher accepts and that are loud: its edges are only good to 0.1 s."""
    emphasized = np.append(samples[0], samples[1:] - 0.7 * samples[:-1])
    level_db = 10 * np.log10(compute_frame_power(emphasized))
    hop = np.arange(len(level_db)) * FRAME // TEACHER_HOP
    accepted = ndimage.maximum_filter1d(speech_percent, 4, origin=-1)[hop] > 50
    peak_db = ndimage.maximum_filter1d(level_db, 200)
    noise_db = ndimage.minimum_filter1d(ndimage.uniform_filter1d(level_db, 8), 400)
    threshold_db = np.clip(noise_db + 9, peak_db - SPEECH_RANGE_DB, peak_db - 18)
    loud = ndimage.binary_opening(accepted & (level_db > threshold_db), np.ones(3, bool))
    return fill_gaps(loud, MAX_BRIDGED_FRAMES)


def load_group(path: Path) -> Group:
    with np.load(path) as stored:
        clip_edges, speech_percent = np.append(0, stored["clip_ends"]), stored["speech_percent"]
    samples = soundfile.read(path.with_suffix(".opus"), clip_edges[-1], dtype="float32")[0]
    is_speech = label_speech(samples, speech_percent)
    frequency_hz, power = signal.welch(samples, RATE_HZ, nperseg=512, noverlap=0)
    weights = np.exp(-0.5 * (np.log((frequency_hz + 1) / SPECTRUM_HZ[:, None]) / 0.16) ** 2)
    spectrum_db = 10 * np.log10(weights @ power / weights.sum(axis=1) + 1e-20)
    spectrum_db -= spectrum_db.mean()
    is_vocal = VOCAL_SOUNDS.search(path.stem) is not None
    return Group(is_vocal, samples, clip_edges, is_speech, find_runs(is_speech), spectrum_db)


def is_held_out(path: Path, held_out_sounds: str) -> bool:
    if path.parent.name == "speech":
        return zlib.crc32(path.stem.encode()) % HELD_OUT_SPEAKER_MODULUS == 0
    return re.search(held_out_sounds, path.stem) is not None


def load_corpus(directory: Path, held_out_sounds: str) -> tuple[Corpus, Corpus]:
    """Return the training and validation parts. `held_out_sounds` matches names of classes."""
    paths = sorted(directory.glob("*/*.npz"))
    training: Corpus = {path.parent.name: [] for path in paths}
    validation: Corpus = {kind: [] for kind in training}
    with ProcessPoolExecutor() as executor:
        for path, group in zip(paths, executor.map(load_group, paths), strict=True):
            if path.parent.name != "speech" or len(group.phrases) >= 3:
                part = validation if is_held_out(path, held_out_sounds) else training
                part[path.parent.name].append(group)
    validation["laughter"] = training["laughter"]
    for kind in training:
        if not (training[kind] and validation[kind]):
            raise ValueError(
                f"held_out_sounds={held_out_sounds!r} leaves {len(training[kind])} training and "
                f"{len(validation[kind])} validation groups of {kind}: expected at least 1 of each"
            )
    return training, validation
