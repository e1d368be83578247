"""Error rates and CPU of the per-source speech detector, steered at the true direction.

Rooms are .npz files of measured head responses (see docs/simulation.md). A sound's class is its
file name up to the first hyphen and digit. Rates are over the blocks within 20 dB of the loud ones.
"""

import argparse
import re
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from binaural_features import (
    BLOCK,
    RATE_HZ,
    BinauralRoom,
    find_loud_blocks,
    read_audio,
    run_detector,
)

from robot_audition.acoustics import vad
from robot_audition.acoustics.source_features import SOURCE_FEATURE_COUNT

LEAD_IN_BLOCKS, CONFIRMATION_BLOCKS, RANGE_DB = 50, 15, 20
SPEECH_S, MIN_SEPARATION = 12, np.radians(30)


def detect_source(room, samples, rival, snr_db, weights, rng):
    """Return the speech decisions from the first loud block on, and which blocks are loud."""
    samples = np.pad(samples, (LEAD_IN_BLOCKS * BLOCK, 0))
    indices = [rng.integers(len(room.azimuth))]
    audio = room.render_source(samples, indices[0])
    if rival is not None:
        is_separate = np.abs(room.azimuth - room.azimuth[indices[0]]) >= MIN_SEPARATION
        indices.append(rng.choice(np.flatnonzero(is_separate)))
        audio += 2 * room.render_source(np.resize(rival, len(samples)), indices[1])
    features = room.compute_features(audio, indices, snr_db, rng)[1][0]
    is_loud = find_loud_blocks(samples, RANGE_DB)
    first = is_loud.argmax()
    return run_detector(weights, features[first:])[:, vad.SPEECH] > 0, is_loud[first:]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=Path, nargs="+", required=True)
    parser.add_argument("--speech", type=Path, nargs="+", required=True, help="one file a talker")
    parser.add_argument("--sounds", type=Path, nargs="+", required=True)
    parser.add_argument("--weights", type=Path, default=vad.WEIGHT_FILE)
    arguments = parser.parse_args()
    rng, weights = np.random.default_rng(0), np.load(arguments.weights)
    rooms, errors = [BinauralRoom(path) for path in arguments.rooms], defaultdict(list)
    voices = [read_audio(path)[: SPEECH_S * RATE_HZ] for path in arguments.speech]
    for index, voice in enumerate(voices):
        room, rival = rooms[index % len(rooms)], voices[index - 1]
        for name, samples, interferer, snr_db in [
            ("missed speech, SNR 25 dB", voice, None, 25),
            ("missed speech, SNR 5 dB", voice, None, 5),
            ("missed speech, 6 dB below a rival", voice, rival, 25),
        ]:
            is_speech, is_loud = detect_source(room, samples, interferer, snr_db, weights, rng)
            errors[name].extend(~is_speech[is_loud])
    for index, path in enumerate(arguments.sounds):
        room = rooms[index % len(rooms)]
        is_speech, is_loud = detect_source(room, read_audio(path), None, 25, weights, rng)
        decisions, name = is_speech[is_loud], re.split(r"-\d", path.stem)[0]
        errors["false speech in the first 0.3 s"].extend(decisions[:CONFIRMATION_BLOCKS])
        errors["false speech after 0.3 s"].extend(decisions[CONFIRMATION_BLOCKS:])
        errors[f"  {name}"].extend(decisions[CONFIRMATION_BLOCKS:])
    for name, values in errors.items():
        print(f"{name:36}{100 * np.mean(values):6.2f}% of {len(values) * BLOCK / RATE_HZ:.0f} s")

    features = rng.normal(0, 0.3, (20_000, SOURCE_FEATURE_COUNT)).astype(np.float32)
    start = time.process_time()
    run_detector(weights, features)
    print(f"CPU: {(time.process_time() - start) / len(features) * 1e6:.1f} us a block")


if __name__ == "__main__":
    main()
