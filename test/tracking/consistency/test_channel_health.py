import numpy as np
import pytest
from consistency_runner import HEAD, SQUARE, check_recording, get_codes, stream_live
from method_spy import generate_noise

from robot_audition.errors import InputError


def replace_with_noise(audio, channel, level, start_s=0):
    faulty = audio.copy()
    noise = np.random.default_rng(0).normal(0, level * audio.std(), len(audio))
    faulty[start_s * 16000 :, channel] = noise[start_s * 16000 :]
    return faulty


@pytest.mark.parametrize(
    ("level", "start_s", "code"),
    [(300, 0, "noisy_channel"), (2, 25, "noisy_channel"), (0, 10, "dead_channel")],
)
def test_faulty_channel_of_an_array_is_named_and_left_out(square_meeting, level, start_s, code):
    audio = replace_with_noise(square_meeting.audio, 2, level, start_s)
    rig, problems = check_recording(audio, SQUARE, square_meeting.gyro())
    assert list(problems) == [code]
    assert problems[code].startswith("Channel 2 is") and "and channel" not in problems[code]
    assert rig.microphones.channels == (0, 1, 3)
    np.testing.assert_array_equal(rig.microphones.positions_m, SQUARE.positions_m[[0, 1, 3]])


def test_live_noisy_channel_is_muted_until_it_recovers(square_meeting):
    audio = square_meeting.audio[:192_000].copy()
    audio[:96_000] = replace_with_noise(audio[:96_000], 2, 300)
    tracker, spy = stream_live(audio, SQUARE)
    np.testing.assert_array_equal(spy.samples[48_000:96_000], audio[48_000:96_000] * [1, 1, 0, 1])
    np.testing.assert_array_equal(spy.samples[144_000:], audio[144_000:])
    assert not tracker.problems() and "noisy_channel" in get_codes(tracker.problems_seen())


def test_mono_copied_to_every_channel_is_rejected(any_meeting):
    microphones = any_meeting.scene.microphones
    with pytest.raises(InputError, match=r"copy of channel 0.*mono"):
        check_recording(any_meeting.audio[:, [0] * microphones.count], microphones)


@pytest.mark.parametrize(("level", "state"), [(0, "dead"), (100, "noise")])
def test_unusable_ear_is_rejected(head_meeting, level, state):
    with pytest.raises(InputError, match=rf"Channel 1 \(right ear\) is {state}"):
        check_recording(replace_with_noise(head_meeting.audio, 1, level), HEAD)


def test_ear_that_fails_near_the_end_is_a_warning(head_meeting):
    _, problems = check_recording(replace_with_noise(head_meeting.audio, 1, 0, start_s=40), HEAD)
    assert list(problems) == ["dead_channel"]


def test_three_dead_channels_do_not_make_the_fourth_noisy():
    tracker, _ = stream_live(generate_noise(3.1, channels=4) * [0, 0, 1, 0], SQUARE)
    assert get_codes(tracker.problems()) == ["dead_channel"]


def test_mono_through_two_noisy_converters_is_rejected(head_meeting):
    audio = head_meeting.audio[:, [0, 0]]
    audio = audio + generate_noise(50) * (audio.std() / 0.05 / 200)
    with pytest.raises(InputError, match="channel 0 and channel 1 are identical"):
        check_recording(audio, HEAD)
