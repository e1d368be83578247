from dataclasses import replace

import numpy as np
import pytest
import soxr
from single_mic_fixtures import (
    POSES,
    ROOM,
    generate_background_noise,
    get_impulse_response,
    get_trained_model,
    get_training_clips,
    get_unseen_talker_clips,
    render_speech,
)

from robot_audition.errors import InputError
from robot_audition.simulation.single_mic_room import (
    RATE_HZ,
    render_recording,
    split_speech_segments,
)
from robot_audition.simulation.speech_corpus import load_speech_sample
from robot_audition.single_mic.default import DEFAULT_METHOD
from robot_audition.single_mic.evaluation import EvaluationResult
from robot_audition.single_mic.gp_kernel import (
    ORIENTATION_DECAY,
    ROOM_VARIANCE_FRACTION,
    SWAY_HZ,
    MouthPoseKernel,
)
from robot_audition.single_mic.labels import Clip, Labels, Pose, Position
from robot_audition.single_mic.orientation import estimate_sway_scale
from robot_audition.single_mic.rtf_features import extract_rtf_features, get_fine_structure_bands


def evaluate_model(model, clips):
    predictions = [model.predict(clip.samples) for clip in clips]
    return EvaluationResult(
        [clip.pose for clip in clips], predictions, [prediction.pose for prediction in predictions]
    )


def test_unseen_talkers_get_correct_and_calibrated_predictions():
    metrics = evaluate_model(get_trained_model(), get_unseen_talker_clips()).compute_metrics()
    assert metrics["position"] == 100
    assert metrics["position and orientation"] > 80
    assert metrics["facing or not"] > 85
    assert metrics["marked unknown"] <= 5
    assert abs(metrics["mean confidence"] - metrics["position and orientation"]) < 18  # 18 takes


def render_swaying_clips(sway, take_count, voices, seed):
    """Two clips of each take, in four orientations at one position. `sway` is in units of 3 cm."""
    rng, mouth_m = np.random.default_rng(seed), ROOM.get_mouth_position(40)
    segments = [s for v in voices for s in split_speech_segments(load_speech_sample(v).samples)]
    return [
        Clip(render_recording(segments[index], response, rng), pose, f"{pose} {take}")
        for pose in (Pose(POSES[0].position, degrees) for degrees in (0, 90, 180, -90))
        for take in range(take_count)
        for response in [ROOM.sample_impulse_response(mouth_m, pose.orientation_deg, rng, sway)]
        for index in rng.choice(len(segments), 2)
    ]


@pytest.mark.parametrize("training_sway", [1, 4])
def test_orientation_tolerates_talkers_who_miss_the_position(training_sway):
    model = DEFAULT_METHOD.train(render_swaying_clips(training_sway, 20, [0], seed=0))
    clips = render_swaying_clips(4, 15, [1, 2], seed=1)
    features = model.extract_features([clip.samples for clip in clips])
    predictions = [model.classify_features(row, 1, 1.0) for row in features]
    poses = [clip.pose for clip in clips], [prediction.pose for prediction in predictions]
    metrics = EvaluationResult(poses[0], predictions, poses[1]).compute_metrics()
    assert metrics["position and orientation"] > 55  # guessing gives 25
    assert 40 < metrics["mean confidence"] < metrics["position and orientation"] + 10


@pytest.mark.parametrize(("sway", "low", "high"), [(0, 0, 0.5), (1, 0.7, 2), (4, 2.5, 5)])
def test_sway_is_estimated_from_the_training_clips(sway, low, high):
    clips = render_swaying_clips(sway, 6, [0], seed=2)
    bands = get_fine_structure_bands(extract_rtf_features([clip.samples for clip in clips]))
    labels = Labels.from_clips(clips)
    assert low <= estimate_sway_scale(bands, labels.classes, labels.recordings) <= high


def test_longer_speech_raises_true_class_probability():
    def compute_true_class_probability(seconds):
        predictions = [
            get_trained_model().predict(render_speech(p, seconds, k))
            for k in range(3)
            for p in POSES
        ]
        return np.mean(
            [a.probabilities[pose] for a, pose in zip(predictions, POSES * 3, strict=True)]
        )

    assert 1 - compute_true_class_probability(6) < (1 - compute_true_class_probability(0.6)) / 4


def test_the_estimate_falls_between_trained_orientations():
    between = Pose(POSES[0].position, 45.0)
    predictions = [
        get_trained_model().predict(render_speech(between, 4, seed)) for seed in range(3)
    ]
    assert np.mean([a.orientation_estimate_deg for a in predictions]) == pytest.approx(45, abs=20)


def test_untrained_position_is_predicted_but_marked_unknown():
    predictions = [
        get_trained_model().predict(render_speech(Pose(Position.from_azimuth(80), 0), 1, k))
        for k in range(9)
    ]
    assert not any(prediction.known for prediction in predictions if prediction)
    assert (
        sum(prediction is not None and prediction.pose in POSES for prediction in predictions) >= 7
    )


@pytest.mark.parametrize("warmer_c", [-6, 4])
def test_temperature_change_is_compensated(warmer_c):
    rng, segments = np.random.default_rng(0), split_speech_segments(load_speech_sample(1).samples)
    faster = RATE_HZ * (1 + 0.0017 * warmer_c)
    clips = [
        Clip(
            render_recording(
                segment, soxr.resample(get_impulse_response(pose, 8), faster, RATE_HZ), rng
            ),
            pose,
            "",
        )
        for pose in POSES
        for segment in segments[:3]
    ]
    metrics = evaluate_model(get_trained_model(), clips).compute_metrics()
    assert metrics["position and orientation"] > 80
    assert metrics["marked unknown"] == 0


def test_fixed_loudspeaker_is_classified_at_small_angles():
    rng, mouth_m = np.random.default_rng(0), ROOM.get_mouth_position(60)
    responses = {
        Pose(Position.from_azimuth(60), orientation_deg): ROOM.sample_impulse_response(
            mouth_m, orientation_deg, rng, 0
        )
        for orientation_deg in (0, 45, 90)
    }

    def render_clips(voice, count):
        segments = split_speech_segments(load_speech_sample(voice).samples)[:count]
        return [
            Clip(render_recording(w, h, rng), pose, "")
            for pose, h in responses.items()
            for w in segments
        ]

    assert (
        evaluate_model(
            DEFAULT_METHOD.train(render_clips(0, 15)), render_clips(1, 10)
        ).compute_accuracy()
        > 95
    )


def test_level_offset_and_rate_do_not_matter():
    sound, model = render_speech(POSES[1], 1), get_trained_model()
    expected = model.predict(sound)
    fast = soxr.resample(sound, RATE_HZ, 44_100)
    for other in (
        model.predict(1e-3 * sound),
        model.predict(sound + 0.2),
        model.predict(fast, 44_100),
    ):
        assert other.pose == expected.pose
        assert other.confidence == pytest.approx(expected.confidence, abs=0.05)
    assert sum(expected.probabilities.values()) == pytest.approx(1)
    assert model.predict(soxr.resample(sound, RATE_HZ, 8000), 8000).pose == expected.pose


def test_silence_noise_and_hum_get_no_prediction():
    time = np.arange(2 * RATE_HZ) / RATE_HZ
    hum = sum(
        np.sin(2 * np.pi * 100 * k * time) / k for k in range(1, 12)
    ) + generate_background_noise(2)
    hiss = render_recording(
        generate_background_noise(3), get_impulse_response(POSES[0], 0), np.random.default_rng(0)
    )[4000:20000]
    for sound in (
        np.zeros(16000),
        np.zeros(0),
        np.full(900, np.nan),
        generate_background_noise(1),
        generate_background_noise(9),
        hum,
        hiss,
    ):
        assert get_trained_model().predict(sound) is None


def test_named_positions_without_orientations():
    names = {POSES[0].position: Position("sofa"), POSES[-1].position: Position("door")}
    clips = [
        replace(clip, pose=Pose(names[clip.pose.position])) for clip in get_training_clips()[::6]
    ]
    prediction = DEFAULT_METHOD.train(clips).predict(render_speech(POSES[1], 1))
    assert prediction.pose == Pose(Position("sofa"))
    assert prediction.facing_probability is None
    assert prediction.orientation_estimate_deg is None


def test_a_class_with_too_few_clips_is_named():
    with pytest.raises(InputError, match=r"'40 turned 90°' has too few clips"):
        DEFAULT_METHOD.train(get_training_clips()[:34])


def test_the_terms_sum_to_the_plain_kernel():
    rng, orientations = np.random.default_rng(0), np.radians([0, 45, 90])
    offsets, kernel, band, band_hz = (
        rng.normal(size=(3, 3)),
        MouthPoseKernel.from_orientations(orientations, 1.0),
        3,
        800,
    )
    terms = (
        kernel.compute_sway_factors(offsets) * kernel.compute_orientation_factors(orientations)
    )[band]
    distance = np.linalg.norm(offsets[:, None] - offsets, axis=2) * band_hz / SWAY_HZ
    expected = np.exp(
        -(distance**2) / 2
        - ORIENTATION_DECAY[band] * (1 - np.cos(orientations[:, None] - orientations))
    )
    assert terms @ terms.T == pytest.approx(ROOM_VARIANCE_FRACTION * expected, abs=2e-3)
