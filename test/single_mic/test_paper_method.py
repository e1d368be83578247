"""On a synthetic language whose phonemes are known points in the space of cepstra."""

import itertools
from functools import cache

import numpy as np
import pytest
from scipy import signal, stats
from sklearn.svm import SVC

from robot_audition.simulation.single_mic_room import split_speech_segments
from robot_audition.simulation.speech_corpus import load_speech_sample
from robot_audition.single_mic.paper.mfcc import compute_mfcc
from robot_audition.single_mic.paper.phonemes import get_state_indices
from robot_audition.single_mic.paper.separation import (
    estimate_frame_transfer,
    separate_transfer_function,
)
from robot_audition.single_mic.paper.svm import OneVsRestSvm
from robot_audition.single_mic.paper.training import (
    PAUSE_LABEL,
    Sentence,
    align_chain,
    train_phonemes,
)

NAMES = [PAUSE_LABEL, *"abcdef"]
CENTRES = np.random.default_rng(0).normal(0, 2, (len(NAMES), 16))


def generate_frames(phonemes, rng):
    centres = np.repeat(CENTRES[phonemes], rng.integers(8, 14, len(phonemes)), axis=0)
    return centres + rng.normal(0, 0.7, centres.shape)


@cache
def get_clean_models():
    rng = np.random.default_rng(1)
    texts = [[0, *rng.permutation(6) + 1, 0] for _ in range(20)]
    # The transcripts offer a pause that is never taken.
    names = ([NAMES[k] for k in [*text[:3], 0, *text[3:]]] for text in texts)
    return train_phonemes(
        [Sentence(generate_frames(t, rng), n) for t, n in zip(texts, names, strict=True)]
    )


def test_the_features_have_the_papers_shape_and_ignore_level():
    sound = load_speech_sample(0).samples[:16_000]
    assert compute_mfcc(sound).shape == (121, 16)
    assert compute_mfcc(0.01 * sound) == pytest.approx(compute_mfcc(sound), abs=1e-2)


def test_a_flat_start_learns_to_recognise_phonemes():
    text = [0, 3, 1, 6, 2, 0]
    assert (
        get_clean_models()
        .recognize_phonemes(generate_frames(text, np.random.default_rng(2)))
        .tolist()
        == text
    )


def test_separation_beats_subtracting_the_mean_clean_cepstrum():
    rng, separated, subtracted = np.random.default_rng(3), [], []
    for _ in range(8):
        channel = rng.normal(0, 0.7, 16)
        frames = generate_frames(rng.permutation(6)[:3] + 1, rng) + channel
        separated.append(separate_transfer_function(frames, get_clean_models())[1] - channel)
        subtracted.append(frames.mean(axis=0) - CENTRES[1:].mean(axis=0) - channel)
    assert np.std(separated) < 0.3 * np.std(subtracted)


def test_separation_recovers_a_known_filter_on_real_speech():
    segments = split_speech_segments(load_speech_sample(0).samples)
    training, tests = [compute_mfcc(word) for word in segments[6:]], segments[:6]
    models = train_phonemes([Sentence(frames, ["a"]) for frames in training])  # one broad phoneme
    global_mean, separated, subtracted = np.concatenate(training).mean(axis=0), [], []
    for word in tests:
        frames = compute_mfcc(signal.lfilter([1, 0.4, 0, -0.3], 1, word))
        channel = (frames - compute_mfcc(word)).mean(axis=0)
        separated.append(separate_transfer_function(frames, models)[1] - channel)
        subtracted.append(frames.mean(axis=0) - global_mean - channel)
    assert np.linalg.norm(separated) < 0.8 * np.linalg.norm(subtracted)


def test_densities_and_equation_8_match_the_plain_formulas():
    models, states = get_clean_models(), get_state_indices([1, 2])
    frames = generate_frames([1, 2], np.random.default_rng(4))
    means, variances = models.means[states], models.variances[states]
    densities = stats.norm.pdf(frames[:, None, None], means, np.sqrt(variances)).prod(axis=3)
    expected = np.log((densities * models.weights[states]).sum(axis=2))
    assert models.score_frames(frames, states)[0] == pytest.approx(expected, rel=1e-3)

    gamma = models.compute_occupancy(frames, states)[..., None]
    assert gamma.sum(axis=(1, 2, 3)) == pytest.approx(1, abs=1e-4)
    numerator = (gamma * (frames[:, None, None] - means) / variances).sum(axis=(1, 2))
    transfer = estimate_frame_transfer(frames, gamma[..., 0], means, variances)[0]
    assert transfer == pytest.approx(numerator / (gamma / variances).sum(axis=(1, 2)), abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_alignment_finds_the_best_of_all_paths(seed):
    rng, links, length = np.random.default_rng(seed), 9, 10
    scores, stay = rng.normal(size=(length, links)), rng.uniform(0.2, 0.8, links)

    def score_path(path):
        steps = np.where(np.diff(path) == 0, stay[path[:-1]], 1 - stay[path[:-1]])
        return scores[np.arange(length), path].sum() + np.log(steps).sum()

    paths = [
        np.repeat(chain, np.diff([0, *cuts, length]))
        for chain in (range(9), [0, 1, 2, 6, 7, 8])
        for cuts in itertools.combinations(range(1, length), len(chain) - 1)
    ]
    path = align_chain(scores, np.arange(links), stay, np.arange(links) // 3 == 1)
    assert path.tolist() == max(paths, key=score_path).tolist()


def test_stored_svm_matches_scikit_learn():
    points, classes = np.random.default_rng(0).normal(size=(60, 4)), np.arange(60) % 3
    svm = OneVsRestSvm.fit(points, np.eye(3, dtype=bool)[classes], cost=10, gamma=0.2)
    scaled = points / points.std(axis=0)
    reference = SVC(C=10, gamma=0.2, class_weight="balanced").fit(scaled, classes == 1)
    assert svm.compute_margins(points)[:, 1] == pytest.approx(
        reference.decision_function(scaled), abs=5e-3
    )
