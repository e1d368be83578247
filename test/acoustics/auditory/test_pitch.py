import numpy as np
import parselmouth
import pytest

from robot_audition.acoustics.auditory.gammatone import Filterbank, compute_centre_frequencies
from robot_audition.acoustics.auditory.pitch import Pitch, PitchEstimator
from robot_audition.acoustics.auditory.pitch_tracks import MAX_TRACK_FRAMES, PitchTracker
from robot_audition.simulation.speech_corpus import load_speech_sample

RATE, HOP = 16_000, 160
CENTRES = compute_centre_frequencies(50, 8000, 64)
DELAY_S = 0.022  # from the middle of a frame's window to its last sample


def track_pitches(sound):
    """For each frame, the pitches of its confirmed tracks."""
    bank, tracker = Filterbank(RATE, CENTRES), PitchTracker()
    estimator = PitchEstimator(RATE, 64, 0.015)
    frames = []
    for chunk in sound.reshape(-1, HOP):
        tracks = tracker.push(estimator.push(bank.push(chunk)))
        frames.append([(track, track.pitch) for track in tracks if track.last == tracker.frame])
    return [[pitch for track, pitch in frame if track.confirmed] for frame in frames]


def estimate_praat_pitch(sound, **options):
    sound_object = parselmouth.Sound(sound.astype(float), RATE)
    pitch = sound_object.to_pitch_ac(0.01, 67, pitch_ceiling=500, **options)
    ends = np.arange(1, len(sound) // HOP + 1) / 100
    return np.array([pitch.get_value_at_time(end - DELAY_S) for end in ends])


def match_pitches(frames, expected_hz, tolerance=0.1):
    pairs = zip(frames, expected_hz, strict=True)
    return np.array([any(abs(p.frequency_hz / hz - 1) < tolerance for p in ps) for ps, hz in pairs])


def load_speech(voice):
    sound = load_speech_sample(voice).samples[: 5 * RATE]
    return 0.05 * sound / sound.std()


def generate_harmonics(pitch_hz, low_hz=0, high_hz=5000):
    partials = pitch_hz * np.arange(low_hz // pitch_hz + 1, high_hz // pitch_hz)
    return np.sin(2 * np.pi * np.outer(np.arange(RATE // 2) / RATE, partials)).sum(axis=1) / 50


@pytest.mark.parametrize("pitch_hz", [70, 123, 220, 440])
@pytest.mark.parametrize("low_hz", [0, 600])
def test_the_pitch_is_found_with_or_without_its_fundamental(pitch_hz, low_hz):
    frames = track_pitches(generate_harmonics(pitch_hz, low_hz))[10:]
    assert match_pitches(frames, [pitch_hz] * len(frames), tolerance=0.01).all()


def test_two_pitches_each_recruit_their_own_channels():
    frame = track_pitches(generate_harmonics(120, 0, 900) + generate_harmonics(205, 1500, 4000))[-1]
    low, high = sorted(frame, key=lambda pitch: pitch.frequency_hz)
    assert [low.frequency_hz, high.frequency_hz] == pytest.approx([120, 205], rel=0.01)
    assert low.channels[(CENTRES > 100) & (CENTRES < 700)].all()
    assert high.channels[(CENTRES > 1800) & (CENTRES < 3500)].all()
    assert not (low.channels & high.channels).any()


@pytest.mark.parametrize("level", [0, 0.1])
def test_noise_and_silence_have_no_pitch(level):
    assert not any(track_pitches(np.random.default_rng(0).normal(0, level, RATE)))


@pytest.mark.parametrize("voice", range(5))
def test_real_speech_agrees_with_praat(voice):
    sound = load_speech(voice)
    expected, frames = estimate_praat_pitch(sound), track_pitches(sound)
    voiced, tracked = expected > 0, np.array([bool(frame) for frame in frames])
    is_correct = match_pitches(frames, expected)
    assert is_correct[voiced].mean() > 0.75
    assert is_correct[voiced & tracked].mean() > 0.92
    # The window and the ringing of the low filters carry a track a little past its voicing.
    # Ours has no gate on level, and tracks reverberation 40 dB down, so Praat's gate is opened too.
    unvoiced = (
        np.convolve(estimate_praat_pitch(sound, silence_threshold=1e-4) > 0, np.ones(7), "same")
        == 0
    )
    assert tracked[unvoiced].mean() < 0.2


def test_two_real_voices_at_once_give_overlapping_tracks():
    voices = sorted(
        map(load_speech, range(5)), key=lambda sound: np.nanmedian(estimate_praat_pitch(sound))
    )
    low, high = estimate_praat_pitch(voices[0]), estimate_praat_pitch(voices[-1])
    frames = track_pitches(voices[0] + voices[-1])
    found = np.array([match_pitches(frames, low), match_pitches(frames, high)])[:, high > 1.2 * low]
    assert found.any(axis=0).mean() > 0.8
    assert found.all(axis=0).mean() > 0.2


def get_track_intervals(*frames):
    tracker, seen = PitchTracker(), {}
    for frame in frames:
        seen |= dict.fromkeys(tracker.push([Pitch(hz, np.ones(1, bool), 1.0) for hz in frame]))
    return [(track.start, track.last) for track in seen if track.confirmed]


def test_a_track_bridges_a_short_gap_but_not_a_long_one_or_a_jump():
    run = [[100]] * 4
    assert get_track_intervals(*run, [], *run) == [(0, 8)]
    assert get_track_intervals(*run, [], [], *run) == [(0, 3), (6, 9)]
    assert get_track_intervals(*run, *[[110]] * 4) == [(0, 3), (4, 7)]
    assert get_track_intervals(*run[:3]) == []


def test_tracks_overlap_whatever_the_order_of_the_estimates():
    assert get_track_intervals([100], [101, 200], [202, 102], [103, 204], [206]) == [(0, 3), (1, 4)]


def test_a_hum_is_cut_into_bounded_tracks():
    assert get_track_intervals(*[[100]] * 150) == [
        (0, MAX_TRACK_FRAMES - 1),
        (MAX_TRACK_FRAMES, 149),
    ]
