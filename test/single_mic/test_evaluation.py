from dataclasses import replace

import numpy as np
import pytest
from single_mic_fixtures import POSES, get_training_clips

from robot_audition.errors import InputError
from robot_audition.simulation.speech_corpus import load_speech_sample
from robot_audition.single_mic.csp import convert_delay_to_direction_deg, estimate_csp_delay_s
from robot_audition.single_mic.default import DEFAULT_METHOD
from robot_audition.single_mic.evaluation import (
    EvaluationResult,
    Experiment,
    assign_recording_folds,
)
from robot_audition.single_mic.labels import Labels


def test_no_recording_is_on_both_sides_and_every_class_is_in_every_fold():
    clips = get_training_clips()
    labels = Labels.from_clips([clips[k] for k in np.random.default_rng(0).permutation(len(clips))])
    folds = assign_recording_folds(labels)
    assert len(set(zip(labels.recordings, folds, strict=True))) == len(set(labels.recordings))
    assert len(set(zip(labels.classes, folds, strict=True))) == 4 * len(POSES)


def test_one_recording_cannot_test_itself():
    clips = [replace(clip, recording=str(clip.pose)) for clip in get_training_clips()]
    with pytest.raises(InputError, match="at least two recordings"):
        Experiment.from_clips(DEFAULT_METHOD, clips)
    with pytest.raises(InputError, match="both trained and tested"):
        Experiment.from_clips(DEFAULT_METHOD, clips, clips[:1])


def test_confusions_are_listed_worst_first():
    a, b, c = POSES[:3]
    result = EvaluationResult([a] * 10 + [b] * 4, [], [a] * 7 + [b, b, c] + [b, b, a, a])
    assert result.find_confusions() == [(b, a, 50), (a, b, 20)]


@pytest.mark.parametrize(("delay_samples", "degrees"), [(7, 60), (0, 90), (-7, 120)])
def test_csp_finds_the_direction(delay_samples, degrees):
    sound = load_speech_sample(0).samples[:16_000]
    delay_s = estimate_csp_delay_s(
        np.column_stack([sound, np.roll(sound, delay_samples)]), 16_000, 1e-3
    )
    assert convert_delay_to_direction_deg(delay_s, 0.3) == pytest.approx(degrees, abs=1)
