from dataclasses import replace

import numpy as np
import pytest
import soundfile
from consistency_runner import HEAD, SQUARE, check_recording, get_codes, stream_live

from robot_audition.errors import InputError
from robot_audition.microphones import Microphones

IRREGULAR = Microphones(
    np.array([[0.07, 0, 0], [-0.04, 0.06, 0], [-0.04, -0.06, 0], [0.03, 0.013, 0]])
)


def test_inverted_channel_is_corrected(any_meeting):
    gains = np.ones(any_meeting.audio.shape[1])
    gains[1] = -1
    rig, problems = check_recording(any_meeting.audio * gains, any_meeting.scene.microphones)
    assert "channel 1 is inverted" in problems.pop("inverted_channel") and not problems
    assert rig.correction.channel_gain == tuple(gains)


def test_inverted_channel_is_corrected_while_streaming(head_meeting):
    tracker, spy = stream_live(head_meeting.audio[:320_000] * [1, -1], HEAD)
    assert get_codes(tracker.problems()) == ["inverted_channel"]
    np.testing.assert_array_equal(spy.samples[200_000:], head_meeting.audio[200_000:320_000])


def test_polarity_that_changes_during_a_recording_is_rejected(head_meeting):
    audio = np.concatenate([head_meeting.audio * [1, -1], head_meeting.audio])
    with pytest.raises(InputError, match="inverted in only a part"):
        check_recording(audio, HEAD)


def test_bare_pair_taken_for_a_head_is_rejected(square_meeting):
    audio = square_meeting.audio[:, [0, 2]] * [1, 0.7]  # 6.5 cm apart, with mismatched gains
    with pytest.raises(InputError, match=r"no head shadow.*--mics pair-[67]cm"):
        check_recording(audio, HEAD)


def test_array_twice_as_large_as_described_is_rejected(square_meeting):
    with pytest.raises(InputError, match=r"(1\.9|2\.0) times those"):
        check_recording(square_meeting.audio, Microphones(SQUARE.positions_m / 2))


def test_swap_in_a_symmetric_array_is_rejected(square_meeting):
    with pytest.raises(InputError, match=r"not in the order.*\[0, 1, 3, 2\]"):
        check_recording(square_meeting.audio[:, [0, 1, 3, 2]], SQUARE, square_meeting.yaw())


def test_swap_in_an_irregular_array_is_corrected(random_meeting):
    meeting = random_meeting(20, 4, seed=3, spread_deg=300, microphones=IRREGULAR)
    rig, problems = check_recording(meeting.audio[:, [2, 0, 1, 3]], IRREGULAR)
    assert list(problems) == ["swapped_channels"]
    assert rig.correction.channel_order == (1, 2, 0, 3)


def test_order_that_rotates_in_mid_stream_is_rejected(square_meeting):
    audio = np.concatenate([square_meeting.audio, np.roll(square_meeting.audio, 1, axis=1)])
    time = np.arange(10_001) / 100
    yaw = replace(square_meeting.yaw(), time=time, value=square_meeting.truth.yaw(time % 50))
    with pytest.raises(InputError, match=r"About (4[89]|5[012]) s.*order rotates"):
        check_recording(audio, SQUARE, yaw)


@pytest.mark.parametrize(("channel", "skew"), [(2, 1), (0, -2)])
def test_sample_skew_is_corrected(square_meeting, channel, skew):
    audio = square_meeting.audio.copy()
    audio[:, channel] = np.roll(audio[:, channel], skew)
    rig, problems = check_recording(audio, SQUARE)
    assert f"channel {channel} is {abs(skew)} sample" in problems.pop("channel_skew")
    total_delays = np.add(rig.correction.channel_delay, np.eye(4)[channel] * skew)
    assert np.ptp(total_delays) == 0 and not problems


def encode_and_decode(audio, path, subtype):
    with soundfile.SoundFile(path, "w", 16000, 2, subtype) as file:
        for part in np.array_split(audio, 20):
            file.write(part)
    return soundfile.read(path)[0]


def test_vorbis_stereo_is_rejected_and_mp3_is_not(head_meeting, tmp_path):
    audio = head_meeting.audio[:160_000]
    with pytest.raises(InputError, match=r"lossy.*Vorbis.*FLAC"):
        check_recording(encode_and_decode(audio, tmp_path / "a.ogg", "VORBIS"), HEAD)
    decoded = encode_and_decode(audio, tmp_path / "a.mp3", "MPEG_LAYER_III")
    assert check_recording(decoded, HEAD)[1] == {}
