"""The renderer against textbook acoustics."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from robot_audition.errors import InputError
from robot_audition.microphones import Microphones
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.receivers import compute_sphere_pressure
from robot_audition.simulation.rooms import ShoeboxRoom, SourceTrajectory
from robot_audition.simulation.scene import SOUND_KINDS, Scene, Sound, Talker

PAIR = Microphones(np.array([[0, 0.1, 0], [0, -0.1, 0]]))


def create_single_talker_scene(azimuth_deg, elevation_deg=0.0, **scene):
    talker = Talker("A", azimuth_deg, elevation_deg=elevation_deg)
    return Scene(2, [talker], [("A", 0, 2)], **{"reverberation_s": 0, "noise_db": None} | scene)


def estimate_itd_us(audio, rate=16_000, low_hz=2000):
    frequency = np.fft.rfftfreq(len(audio), 1 / rate)
    left, right = np.fft.rfft(audio.T)
    band = (frequency > low_hz) & (frequency < 6000)
    phase = np.exp(1j * np.angle(left * right.conj()))[band][::7]
    delays_us = np.arange(-900, 901, 3)
    return delays_us[
        (np.exp(-2e-6j * np.pi * np.outer(delays_us, frequency[band][::7])) @ phase).real.argmax()
    ]


def compute_level_db(audio):
    return 10 * np.log10(np.mean(audio**2))


def test_sphere_has_the_limits_of_long_and_short_waves():
    cosine = np.array([1.0, 0.5, -1.0])
    long, short = compute_sphere_pressure(cosine, np.array([0.02, 30.0])).T
    np.testing.assert_allclose(long, 1 + 1.5j * 0.02 * cosine, atol=1e-3)
    assert abs(short[0]) == pytest.approx(2, abs=0.05)  # a wall doubles the pressure


@pytest.mark.parametrize(("azimuth_deg", "radius_m"), [(30, 0.0875), (-60, 0.0875), (150, 0.06)])
def test_head_delay_is_near_woodworths(azimuth_deg, radius_m):
    audio = simulate(
        create_single_talker_scene(azimuth_deg, microphones=Microphones(head_radius_m=radius_m))
    ).audio
    lateral = np.arcsin(np.sin(np.radians(azimuth_deg)))
    expected_us = 1e6 * radius_m / 343 * (lateral + np.sin(lateral))
    assert estimate_itd_us(audio) == pytest.approx(expected_us, rel=0.12)
    assert np.sign(compute_level_db(audio[:, 0]) - compute_level_db(audio[:, 1])) == np.sign(
        azimuth_deg
    )


@pytest.mark.parametrize(
    ("scene", "lateral_cosine"),
    [
        (create_single_talker_scene(30), 0.5),
        (create_single_talker_scene(30, rate=44_100), 0.5),
        (create_single_talker_scene(30, yaw_deg=60), -0.5),
        (create_single_talker_scene(90, elevation_deg=60), 0.5),
    ],
)
def test_array_delay_is_the_path_difference(scene, lateral_cosine):
    audio = simulate(replace(scene, microphones=PAIR)).audio
    assert len(audio) == 2 * scene.rate
    assert estimate_itd_us(audio, scene.rate) == pytest.approx(
        1e6 * 0.2 * lateral_cosine / 343, abs=4
    )


def test_downward_pitch_raises_the_apparent_elevation():
    upright = Microphones(np.array([[0, 0, 0.1], [0, 0, -0.1]]))
    audio = simulate(create_single_talker_scene(0, pitch_deg=30, microphones=upright)).audio
    assert estimate_itd_us(audio) == pytest.approx(1e6 * 0.1 / 343, abs=4)


def test_itd_follows_head_rotation():
    audio = simulate(
        create_single_talker_scene(0, yaw_deg=[(0.8, -30), (1.2, 30)], microphones=PAIR)
    ).audio
    assert estimate_itd_us(audio[:12_000]) == pytest.approx(292, abs=6)
    assert estimate_itd_us(audio[20_000:]) == pytest.approx(-292, abs=6)


@pytest.mark.parametrize("reverberation_s", [0.3, 0.8])
def test_the_room_decays_in_its_reverberation_time(reverberation_s):
    room = ShoeboxRoom(Scene(2, reverberation_s=reverberation_s))
    response, impulse = np.zeros((32_000, 2), np.float32), np.eye(1, 256, dtype=np.float32)[0]
    trajectory = SourceTrajectory(np.array([[1.5, 0, 0]] * 2), np.zeros(2), np.zeros(2))
    room.render_source(response, impulse, 100, trajectory, 0)
    band = signal.sosfilt(
        signal.butter(4, [500, 2000], "band", fs=16_000, output="sos"), response.T
    )
    decay = np.cumsum((band**2).sum(axis=0)[::-1])[::-1]
    index_10_db, index_40_db = (np.argmax(decay < decay[0] * fraction) for fraction in (1e-1, 1e-4))
    assert 2 * (index_40_db - index_10_db) / 16_000 == pytest.approx(reverberation_s, rel=0.15)
    assert np.abs(response[:, 0]).argmax() == 100


def test_noise_is_diffuse_and_at_its_level():
    noise = simulate(Scene(20, microphones=PAIR, noise_db=-10)).audio
    frequency, coherence = signal.coherence(*noise.T, fs=16_000, nperseg=256)
    np.testing.assert_allclose(
        coherence[2:60], np.sinc(2 * frequency[2:60] * 0.2 / 343) ** 2, atol=0.06
    )
    speech = simulate(
        replace(
            create_single_talker_scene(0), duration_s=20, turns=[("A", 0, 20)], microphones=PAIR
        )
    ).audio
    assert compute_level_db(noise) - compute_level_db(speech) == pytest.approx(-10, abs=1.5)


def test_a_fan_turns_with_the_head_and_a_projector_does_not():
    empty = replace(
        create_single_talker_scene(0, yaw_deg=[(0.8, 0), (1.2, -50)], microphones=PAIR), turns=[]
    )
    fan, projector = (
        simulate(replace(empty, **{key: 0})).audio for key in ("fan_db", "projector_db")
    )
    assert estimate_itd_us(fan[:12_000]) == estimate_itd_us(fan[20_000:])
    assert estimate_itd_us(projector[:12_000]) < -400
    assert estimate_itd_us(projector[20_000:]) == pytest.approx(0, abs=6)


def test_the_motor_sounds_only_while_the_head_turns():
    audio = simulate(Scene(2, yaw_deg=[(1, 0), (2, 60)], motor_db=0, noise_db=None)).audio
    assert compute_level_db(audio[16_000:]) > compute_level_db(audio[:15_000]) + 40


def test_measured_responses_are_chosen_by_direction(tmp_path):
    responses = np.zeros((3, 100, 2))
    for row, lead in zip(responses, (-6, 0, 6), strict=True):
        row[40, 0] = row[40 + lead, 1] = 1
    np.savez(tmp_path / "room.npz", ir=responses, azimuth_deg=[-60, 0, 60])
    scene = create_single_talker_scene(
        130, yaw_deg=[(0.8, 0), (1.2, 180)], responses=tmp_path / "room.npz"
    )
    audio = simulate(scene).audio
    assert estimate_itd_us(audio[:12_000]) == 375  # the back is mirrored to the front
    assert estimate_itd_us(audio[20_000:]) == -375


@pytest.mark.parametrize("content", [None, b"", b"words", b"PK\x03\x04"])
def test_unusable_responses_are_rejected(tmp_path, content):
    if content is not None:
        (tmp_path / "room.npz").write_bytes(content)
    with pytest.raises(InputError, match="azimuth_deg"):
        simulate(create_single_talker_scene(0, responses=tmp_path / "room.npz"))


@pytest.mark.parametrize(
    "responses", [np.ones((2, 2, 900)), np.zeros((2, 90, 2)), np.ones((3, 9, 2))]
)
def test_responses_in_another_form_are_rejected(tmp_path, responses):
    np.savez(tmp_path / "room.npz", ir=responses, azimuth_deg=[0, 10])
    with pytest.raises(InputError, match="azimuth, tap, channel"):
        simulate(create_single_talker_scene(0, responses=tmp_path / "room.npz"))


def test_itd_and_level_follow_a_driving_head():
    path = [(0.8, 0, 0), (1.2, 1.5, -0.75)]
    still, driving = (
        simulate(create_single_talker_scene(0, microphones=PAIR, head_position_m=keyframes))
        for keyframes in ((), path)
    )
    assert estimate_itd_us(driving.audio[:12_000]) == pytest.approx(0, abs=6)
    assert estimate_itd_us(driving.audio[20_000:]) == pytest.approx(583, abs=6)
    gain_db = compute_level_db(driving.audio[20_000:]) - compute_level_db(still.audio[20_000:])
    assert gain_db == pytest.approx(6, abs=0.2)
    assert driving.truth.azimuth("A", np.array([2.0])) == pytest.approx(np.pi / 2)


def test_talker_height_sets_elevation_and_range():
    vertical_pair = Microphones(np.array([[0, 0, 0.1], [0, 0, -0.1]]))
    scene = create_single_talker_scene(0, microphones=vertical_pair)
    meeting = simulate(replace(scene, talkers=[Talker("A", 0, 1.2, height_m=0.9)]))
    assert meeting.truth.get_range_m("A", np.zeros(1)) == pytest.approx(1.5)
    assert estimate_itd_us(meeting.audio) == pytest.approx(1e6 * 0.2 * 0.6 / 343, abs=4)


def test_talker_facing_away_loses_high_frequencies_and_keeps_the_itd():
    scene = create_single_talker_scene(30, microphones=PAIR)
    facing, away = (
        simulate(replace(scene, talkers=[Talker("A", 30, orientation_deg=angle)])).audio
        for angle in (0, 180)
    )
    spectra = [signal.welch(audio[:, 0], nperseg=64)[1][[2, 16]] for audio in (away, facing)]
    gain_db = 10 * np.log10(spectra[0] / spectra[1])
    np.testing.assert_allclose(gain_db, [-4.5, -19], atol=1)  # at 500 Hz and 4 kHz
    assert estimate_itd_us(away) == estimate_itd_us(facing)


@pytest.mark.parametrize("kind", SOUND_KINDS)
def test_sound_has_its_interval_direction_and_level(kind):
    sound = Sound(kind, 0.5, 3.5, azimuth_deg=30, distance_m=1.5, level_db=-10)
    scene = Scene(4, sounds=[sound], microphones=PAIR, reverberation_s=0, noise_db=None)
    audio = simulate(scene).audio
    assert compute_level_db(np.r_[audio[:7_500], audio[57_000:]]) < -85
    assert compute_level_db(audio[8_000:56_000]) == pytest.approx(-32 - 10, abs=3)
    assert estimate_itd_us(audio) == pytest.approx(292, abs=6)


def test_robot_voice_is_the_delayed_playback():
    meeting = simulate(Scene(2, robot_turns=[(0.5, 1.5)], playback_delay_s=0.2, noise_db=None))
    np.testing.assert_allclose(meeting.render_robot_voice(), meeting.audio, atol=2e-4)
    correlation = signal.correlate(meeting.audio[:, 0], meeting.playback().samples)
    assert (correlation.argmax() - 31_999) / 16_000 == pytest.approx(0.2, abs=0.003)


def test_static_response_has_the_direct_path_and_the_decay_of_the_room():
    room = ShoeboxRoom(Scene(1, reverberation_s=0.3))
    response = room.compute_static_response(np.array([3.715, 2, 1.5]), np.pi, np.array([2, 2, 1.5]))
    assert (response.argmax(), response.max()) == (80, pytest.approx(1 / 1.715, rel=0.05))
    decay = np.cumsum(response[::-1] ** 2)[::-1]
    assert 10 * np.log10(decay[800] / decay[2400]) == pytest.approx(20, abs=5)
