"""Equal error rate and CPU of the built-in speaker embedding, and of a pretrained model.

Each voice file holds one speaker. Its turns share no audio, and each is rendered at a random
azimuth in one of the rooms: .npz files of measured head responses (see docs/simulation.md). The
built-in embedding takes the masked beam's features and is scored by PLDA; the pretrained model
takes the left ear and is scored by cosine.
"""

import argparse
import time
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
from scipy import ndimage, signal
from verification import compute_cosine_scores, compute_equal_error_rate, compute_plda_scores

from robot_audition.acoustics import speaker_embedding, vad
from robot_audition.acoustics.pretrained_speaker_model import load_speaker_model
from robot_audition.kernels import kernel

LEAD_IN_BLOCKS, TURN_BLOCKS, TURN_COUNT, SNR_DB = 25, 250, 8, 20
SEGMENT_BLOCKS = {"1 s": 50, "2 s": 100, "5 s turn": TURN_BLOCKS}


@kernel
def pool_embedding(weights, features):
    """Return the weighted mean of the blocks' outputs, and its total weight."""
    state = np.zeros(speaker_embedding.EMBEDDING_STATE_LENGTH, np.float32)
    out = np.empty(speaker_embedding.EMBEDDING_LENGTH, np.float32)
    total, total_weight = np.zeros(len(out)), 1e-3
    for block in features:
        weight = speaker_embedding.extract_speaker_embedding(weights, block, state, out)
        total_weight += weight
        for index in range(len(out)):
            total[index] += weight * out[index]
    return total / total_weight, total_weight


def normalize_spectra(voices):
    """Give all voices one long-term spectrum, so that their microphones do not identify them."""
    frequency_hz = np.linspace(0, RATE_HZ / 2, 257)
    smoothing = np.exp(
        -0.5 * (np.log((frequency_hz + 150) / (frequency_hz[:, None] + 150)) / 0.15) ** 2
    )
    spectra = np.log([smoothing @ signal.welch(voice, nperseg=512)[1] for voice in voices])
    spectra -= spectra[:, :128].mean(axis=1, keepdims=True)
    gains = np.exp((spectra.mean(axis=0) - spectra) / 2).clip(0.1, 10)
    filters = [signal.firwin2(257, frequency_hz, gain, fs=RATE_HZ) for gain in gains]
    return [signal.oaconvolve(*pair, "same") for pair in zip(voices, filters, strict=True)]


def render_turns(voices, rooms, rng):
    """Yield each turn's speaker, left-ear audio, features and speech decisions."""
    for speaker, voice in enumerate(voices):
        is_kept = ndimage.maximum_filter1d(find_loud_blocks(voice, 28), 9)
        blocks = voice[: len(is_kept) * BLOCK].reshape(-1, BLOCK)[is_kept]
        for turn in range(min(TURN_COUNT, len(blocks) // TURN_BLOCKS)):
            room, samples = rooms[turn % len(rooms)], blocks[turn * TURN_BLOCKS :][:TURN_BLOCKS]
            index = rng.integers(len(room.azimuth))
            audio = room.render_source(np.pad(samples.ravel(), (LEAD_IN_BLOCKS * BLOCK, 0)), index)
            audio, features = room.compute_features(audio, [index], SNR_DB, rng)
            features = features[0, LEAD_IN_BLOCKS:]
            is_speech = run_detector(vad.load_detector_weights(), features)[:, vad.SPEECH] > 0
            yield speaker, audio[LEAD_IN_BLOCKS * BLOCK :, 0].copy(), features, is_speech


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=Path, nargs="+", required=True)
    parser.add_argument("--speech", type=Path, nargs="+", required=True, help="one file a speaker")
    parser.add_argument("--speaker-model", help="name or path of a pretrained model")
    parser.add_argument("--equalize", action="store_true", help=normalize_spectra.__doc__)
    arguments = parser.parse_args()
    voices = [read_audio(path) for path in arguments.speech]
    voices = normalize_spectra(voices) if arguments.equalize else voices
    rooms = [BinauralRoom(path) for path in arguments.rooms]
    speakers, *turns = zip(*render_turns(voices, rooms, np.random.default_rng(0)), strict=True)
    weights = speaker_embedding.load_embedding_weights()

    def score_built_in(length):
        segments = [
            features[:length][mask[:length]] for features, mask in zip(*turns[1:], strict=True)
        ]
        embeddings, totals = zip(*(pool_embedding(weights, part) for part in segments), strict=True)
        variances = speaker_embedding.load_embedding_variances()
        return compute_plda_scores(np.array(embeddings), np.array(totals), variances)

    def score_pretrained(length):
        futures = [model.submit(audio[: length * BLOCK]) for audio in turns[0]]
        return compute_cosine_scores(np.array([future.result() for future in futures]))

    scorers = {"built-in": score_built_in}
    if arguments.speaker_model:
        model = load_speaker_model(arguments.speaker_model)
        scorers[arguments.speaker_model] = score_pretrained
    score_built_in(1)  # compiles the kernels
    print(f"{len(voices)} speakers, {len(speakers)} turns, SNR {SNR_DB} dB")
    for name, compute_scores in scorers.items():
        print(name)
        for label, length in SEGMENT_BLOCKS.items():
            start = time.process_time()
            scores = compute_scores(length)
            cost = (time.process_time() - start) / (len(speakers) * length * BLOCK / RATE_HZ)
            rate = compute_equal_error_rate(scores, np.array(speakers))
            print(f"  {label:9} EER {100 * rate:4.1f}%, {1000 * cost:5.2f} ms of CPU a second")


if __name__ == "__main__":
    main()
