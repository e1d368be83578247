"""What the default method makes of how a talker sounds: their voice, and the ears' shadow."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import fft
from tracker_runner import TrackingResult, compute_angle_error_deg, run_tracker

from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Talker
from robot_audition.tracking.inputs import AudioChunk


def schedule_turns(names, length_s=4):
    return [(name, length_s * k + 0.4, length_s * (k + 1)) for k, name in enumerate(names)]


@pytest.mark.parametrize(
    "pair",
    [
        pytest.param(
            (1, 3), marks=pytest.mark.xfail(reason="too alike for the built-in embedding")
        ),
        (3, 0),
    ],
)
def test_unlike_voices_at_mirror_images_are_two_speakers_though_the_head_is_still(pair):
    talkers = [Talker("A", 40, voice=pair[0]), Talker("B", 140, voice=pair[1])]
    talkers.append(Talker("C", -30, voice=2))
    turns = schedule_turns("ACBABCAB")
    result = run_tracker(simulate(Scene(32, talkers, turns)))
    names = [result.get_dominant_speaker(start, end) for _, start, end in turns[3:]]
    assert [names.index(name) for name in names] == [0, 1, 2, 0, 1]
    lateral_deg = np.degrees(np.arcsin(np.sin(np.radians(list(result.places.values())))))
    assert compute_angle_error_deg(sorted(lateral_deg), [-30, 40, 40]).max() < 8
    assert all(place.ambiguous for place in result.meeting.places)


def test_one_voice_at_three_positions_is_three_speakers():
    talkers = [Talker(name, 40 * k - 40, voice=1) for k, name in enumerate("ABC")]
    result = run_tracker(simulate(Scene(24, talkers, schedule_turns("ABCACB"))))
    assert compute_angle_error_deg(sorted(result.places.values()), [-40, 0, 40]).max() < 5


def test_someone_who_grows_much_louder_keeps_their_id():
    meeting = simulate(Scene(16, [Talker("A", 30), Talker("B", -30)], schedule_turns("ABAB")))
    meeting.audio[8 * 16_000 : 12 * 16_000] *= 4
    assert [name for name, *_ in run_tracker(meeting).turns] == ["speaker1", "speaker2"] * 2


@pytest.mark.parametrize("side", [1, -1])
def test_pinna_shadow_favours_the_back_without_resolving_it(side):
    audio = simulate(Scene(5, [Talker("A", side * 135)], [("A", 0.4, 5)])).audio
    spectrum, frequency_hz = fft.rfft(audio, axis=0), fft.rfftfreq(len(audio), 1 / 16_000)
    spectrum[:, int(side < 0)] *= np.interp(frequency_hz, [2500, 3500], [1, 0.5])
    for sound, azimuth_deg in (fft.irfft(spectrum, axis=0), 135), (audio, 45):
        (place,) = TrackingResult([AudioChunk(sound, 16_000)]).meeting.places
        assert (
            place.ambiguous
            and compute_angle_error_deg(np.degrees(place.azimuth), side * azimuth_deg) < 8
        )


@pytest.mark.parametrize("seats", [None, True])
def test_voices_show_how_far_the_head_turned_while_audio_and_gyro_were_gone(seats):
    talkers = [Talker("A", -40), Talker("B", 0), Talker("C", 40)]
    yaw = [(2, 0), (3, 25), (9, 25), (10, 0), (25, 0), (26, 40)]  # by just one seat
    meeting = simulate(Scene(36, talkers, schedule_turns("ABCBACBCA"), yaw))
    gyro = meeting.gyro()
    kept = (gyro.time < 24.5) | (gyro.time > 28.5)
    inputs = [replace(gyro, time=gyro.time[kept], value=gyro.value[kept])]
    inputs += [item for item in meeting.inputs(None, 0.5) if not 24.5 <= item.time < 28.5]
    result = TrackingResult(inputs, seats=meeting.truth.seats if seats else None)
    assert len(result.places) == 3
    assert result.get_dominant_speaker(29, 32) == result.get_dominant_speaker(20, 24)
    assert result.compute_yaw_error(meeting.truth)[result.mask_interval(30.5, 36)].max() < 8
