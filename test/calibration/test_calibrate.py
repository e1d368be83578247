from dataclasses import replace

import numpy as np
import pytest
from calibration_scenes import (
    create_calibration_scene,
    inject_rig_faults,
    measure_azimuth_errors_deg,
)

from robot_audition.calibration.calibrate import calibrate_microphones
from robot_audition.calibration.time_offset import YAW_STEP_RAD, pool_by_yaw
from robot_audition.errors import InputError
from robot_audition.io.microphone_file import load_microphones
from robot_audition.microphones import Microphones
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Talker
from robot_audition.tracking.inputs import AudioChunk

SMALL_HEAD = Microphones(head_radius_m=0.06)
CALIBRATION_SCENE = create_calibration_scene(
    16, talker_deg=7, swing_deg=70, period_s=3.3, microphones=SMALL_HEAD
)


@pytest.fixture(scope="module")
def calibration_meeting():
    return simulate(CALIBRATION_SCENE)


@pytest.mark.parametrize(
    ("motion", "order", "inverted", "sign", "late_s"),
    [
        ("yaw", (0, 1), (), 1, 0.1),
        ("gyro", (1, 0), (), 1, 0.0),
        ("gyro", (0, 1), (), -1, -0.234),
        ("heading", (0, 1), (1,), 1, 0.45),
        ("yaw", (1, 0), (1,), -1, -0.05),
    ],
)
def test_each_fault_is_recovered(calibration_meeting, motion, order, inverted, sign, late_s):
    rig = calibrate_microphones(
        inject_rig_faults(calibration_meeting, motion, order, inverted, sign, late_s),
        first_turn="left",
    ).microphones
    assert (rig.channels, rig.inverted, rig.motion_sign) == (order, inverted, sign)
    assert rig.audio_offset_s == pytest.approx(late_s, abs=0.01)


def test_an_arrays_swapped_and_inverted_channels_are_found():
    respeaker = load_microphones("respeaker")
    meeting = simulate(
        replace(CALIBRATION_SCENE, microphones=replace(respeaker, channels=None), rate=48000)
    )
    pose, audio = inject_rig_faults(meeting, order=(0, 2, 1, 3), inverted=(1,), late_s=0.1)
    six = replace(audio, samples=np.pad(audio.samples, [(0, 0), (1, 1)]))
    rig = calibrate_microphones([pose, six], respeaker).microphones
    assert (rig.channels, rig.inverted, rig.measured) == ((1, 3, 2, 4), (2,), None)
    assert rig.audio_offset_s == pytest.approx(0.1, abs=0.01)


def test_measured_delays_lower_the_azimuth_error(calibration_meeting):
    head = calibrate_microphones(inject_rig_faults(calibration_meeting)).microphones
    assert head.head_radius_m == pytest.approx(0.06, rel=0.1)
    before, after = (
        measure_azimuth_errors_deg(microphones, [-60, 35], microphones=SMALL_HEAD)
        for microphones in (Microphones(), head)
    )
    assert after.max() < 3 < before.min()


def test_an_earlier_calibration_is_not_applied_twice(calibration_meeting):
    inputs = inject_rig_faults(calibration_meeting, "yaw", (1, 0), (1,), -1, 0.2)
    first = calibrate_microphones(inputs, first_turn="left").microphones
    again = calibrate_microphones(inputs, first).microphones
    assert (again.channels, again.inverted, again.motion_sign) == ((1, 0), (1,), -1)
    assert again.audio_offset_s == pytest.approx(first.audio_offset_s, abs=0.001)


@pytest.mark.parametrize(
    ("change", "expected_message"),
    [
        ({"yaw_deg": 0}, "hardly turns"),
        ({"yaw_deg": lambda t: 12 * np.sin(4 * t)}, "only 2. degrees"),
        ({"turns": [], "fan_db": 0}, "explains only|No voice moves"),
        ({"talkers": [Talker("A", 75)]}, "seems to be at 7"),
        ({"duration_s": 3, "turns": []}, "lasts 3.0 s"),
    ],
)
def test_a_recording_that_breaks_the_protocol_is_rejected(change, expected_message):
    with pytest.raises(InputError, match=expected_message):
        calibrate_microphones(
            inject_rig_faults(simulate(replace(CALIBRATION_SCENE, **change)), "yaw")
        )


@pytest.mark.parametrize(
    ("gains", "noise_deg", "expected_message"),
    [([1, 0], 0, "right ear. is dead"), ([0, 0], 0, "silent"), ([1, 1], 20, "of noise")],
)
def test_a_broken_sensor_is_rejected(calibration_meeting, gains, noise_deg, expected_message):
    with pytest.raises(InputError, match=expected_message):
        calibrate_microphones(
            [
                calibration_meeting.yaw(noise_deg),
                AudioChunk(calibration_meeting.audio * gains, 16000),
            ]
        )


def test_pool_against_the_plain_formula():
    rng = np.random.default_rng(0)
    yaw, values = rng.uniform(-1, 1, 50), rng.normal(size=(50, 3))
    centres, sums, counts = pool_by_yaw(yaw, values)
    weights = np.maximum(1 - np.abs(centres[:, None] - yaw) / YAW_STEP_RAD, 0)
    np.testing.assert_allclose(sums, weights @ values, atol=1e-5)
    np.testing.assert_allclose(counts, weights.sum(axis=1), atol=1e-5)


def test_first_turn_to_the_right_is_rejected_unless_stated():
    meeting = simulate(create_calibration_scene(10, swing_deg=-70, period_s=3))
    with pytest.raises(InputError, match="--first-turn right"):
        calibrate_microphones(inject_rig_faults(meeting))
    rig = calibrate_microphones(inject_rig_faults(meeting), first_turn="right").microphones
    assert (rig.channels, rig.motion_sign) == ((0, 1), 1)


def test_gyro_in_degrees_is_rejected(calibration_meeting):
    gyro, audio = inject_rig_faults(calibration_meeting)
    with pytest.raises(InputError, match="degrees were read as radians"):
        calibrate_microphones([replace(gyro, value=np.degrees(gyro.value)), audio])
