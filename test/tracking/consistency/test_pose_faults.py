from dataclasses import replace

import numpy as np
import pytest
from consistency_runner import HEAD, SQUARE, check_recording, get_codes, stream_live

from robot_audition.errors import InputError
from robot_audition.microphones import MeasuredDelays, Microphones
from robot_audition.settings.stream import StreamSettings
from robot_audition.settings.tracker import TrackerSettings
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Talker
from robot_audition.tracking.consistency.problem_codes import ERROR_CODES
from robot_audition.tracking.inputs import Motion
from robot_audition.tracking.tracker import Tracker


def check_pose(meeting, motion, **options):
    return check_recording(meeting.audio, meeting.scene.microphones, motion, **options)


def create_delayed_yaw(meeting, delay_s):
    yaw = meeting.yaw()
    return replace(yaw, time=yaw.time + delay_s)


@pytest.mark.parametrize(
    ("kind", "factor"), [("gyro", 180 / np.pi), ("gyro", np.pi / 180), ("yaw", np.pi / 180)]
)
def test_wrong_angle_unit_is_corrected(any_meeting, kind, factor):
    motion = getattr(any_meeting, kind)()
    rig, problems = check_pose(any_meeting, replace(motion, value=motion.value * factor))
    assert list(problems) == ["motion_unit"]
    assert rig.correction.motion_scale == pytest.approx(1 / factor)


def test_gyro_in_degrees_is_corrected_when_too_slow_to_be_implausible():
    talkers = [Talker("A", 20)]
    meeting = simulate(Scene(25, talkers, [("A", 0, 25)], lambda time: 40 * np.sin(0.6 * time)))
    gyro = meeting.gyro()
    assert np.degrees(np.abs(gyro.value).max()) < 30
    rig, _ = check_pose(meeting, replace(gyro, value=np.degrees(gyro.value)))
    assert rig.correction.motion_scale == pytest.approx(np.pi / 180)


@pytest.mark.parametrize("delay_s", [0.45, -0.2, 1.5])
def test_pose_delay_is_corrected(any_meeting, delay_s):
    rig, problems = check_pose(any_meeting, create_delayed_yaw(any_meeting, delay_s))
    assert list(problems) == ["pose_offset"]
    assert rig.correction.motion_delay_s == pytest.approx(delay_s, abs=0.03)
    assert rig.correction.motion_drift == 0


def test_clock_drift_of_300_ppm_is_corrected(head_meeting):
    repeat_count, duration_s = 16, head_meeting.scene.duration_s
    time = np.arange(int(repeat_count * duration_s * 100)) / 100
    yaw = head_meeting.truth.yaw(time * (1 - 300e-6) % duration_s)
    audio = np.tile(head_meeting.audio, (repeat_count, 1))
    rig, problems = check_recording(audio, HEAD, Motion("yaw", time, yaw))
    assert "ppm" in problems["pose_offset"]
    assert rig.correction.motion_drift == pytest.approx(300e-6, rel=0.1)
    assert rig.correction.motion_delay_s == pytest.approx(0, abs=0.03)


def test_rotation_on_another_gyro_axis_is_rejected(any_meeting):
    gyro = any_meeting.gyro()
    camera = replace(gyro, value=0 * gyro.value, off_axis_rate=np.outer(gyro.value, [0, -1]))
    with pytest.raises(InputError, match=r"y axis.*vertical.*--up-axis (y or )?-y"):
        check_pose(any_meeting, camera)


def test_yaw_reported_as_pitch_is_rejected(any_meeting):
    yaw = any_meeting.yaw()
    y_up = replace(yaw, value=0 * yaw.value, tilt=np.outer(yaw.value, [1, 0]))
    with pytest.raises(InputError, match="y axis"):
        check_pose(any_meeting, y_up)


@pytest.mark.parametrize("fault", ["swapped", "reversed"])
def test_voices_that_move_the_wrong_way_are_rejected(any_meeting, fault):
    audio = any_meeting.audio[:, ::-1] if fault == "swapped" else any_meeting.audio
    gyro = any_meeting.gyro(scale=-1 if fault == "reversed" else 1)
    with pytest.raises(InputError, match=r"wrong way.*swapped.*sign.*calibrate"):
        check_recording(audio, any_meeting.scene.microphones, gyro)


@pytest.mark.parametrize("microphones", [HEAD, SQUARE])
@pytest.mark.parametrize("fault", [None, "swapped", "reversed", "behind"])
def test_one_talker_shows_a_wrong_sign_only_to_a_planar_array(microphones, fault):
    talker = Talker("A", 170 if fault == "behind" else 10)
    scene = Scene(16, [talker], [("A", 0, 16)], lambda t: 40 * np.sin(2 * t), 0, microphones)
    meeting = simulate(scene)
    audio = meeting.audio[:, ::-1] if fault == "swapped" else meeting.audio
    tracker, _ = stream_live(
        audio, microphones, meeting.gyro(scale=-1 if fault == "reversed" else 1)
    )
    is_miswired = microphones is SQUARE and fault in ("swapped", "reversed")
    assert get_codes(tracker.problems()) == ["wrong_way"] * is_miswired
    is_ambiguous = microphones is HEAD and fault is not None
    assert tracker.consistency_check.is_sound_always_behind == is_ambiguous


@pytest.mark.parametrize("scale", [0.5, 4])
def test_wrong_gyro_range_is_rejected(any_meeting, scale):
    with pytest.raises(InputError, match=f"about {1 / scale:g} times as far"):
        check_pose(any_meeting, any_meeting.gyro(scale=scale))


def test_pose_of_another_part_is_rejected(any_meeting):
    time = any_meeting.yaw().time
    with pytest.raises(InputError, match="does not follow the pose"):
        check_pose(any_meeting, Motion("yaw", time, np.sin(0.9 * time) + np.sin(0.37 * time)))


def test_check_can_be_disabled(square_meeting):
    settings = TrackerSettings(stream=StreamSettings(check_consistency=False))
    assert check_pose(square_meeting, square_meeting.gyro(scale=-1), settings=settings)[1] == {}


def test_live_untrusted_pose_is_dropped_and_deviations_widen(square_meeting):
    gyro = square_meeting.gyro(scale=-1)
    tracker, spy = stream_live(square_meeting.audio, SQUARE, gyro)
    assert get_codes(tracker.problems()) == ["wrong_way"] and "wrong_way" in ERROR_CODES
    assert np.isfinite(spy.frames.turned[100]) and np.isnan(spy.frames.turned[-500:]).all()
    update = Tracker(microphones=SQUARE).push(*square_meeting.inputs(gyro))
    assert np.degrees(update.states[-1].azimuth_std).min() >= 45


def test_unit_error_is_corrected_while_streaming(square_meeting):
    gyro = square_meeting.gyro()
    tracker, spy = stream_live(
        square_meeting.audio, SQUARE, replace(gyro, value=np.degrees(gyro.value))
    )
    assert get_codes(tracker.problems()) == ["motion_unit"]
    expected = np.interp(spy.frames.time[-1000:] - 0.005, gyro.time, gyro.value) / 100
    np.testing.assert_allclose(spy.frames.turned[-1000:], expected, atol=1e-3)


@pytest.mark.parametrize("kind", ["yaw", "gyro"])
def test_clockwise_seats_are_rejected(any_meeting, kind):
    seats = {name: -azimuth for name, azimuth in any_meeting.truth.seats.items()}
    with pytest.raises(InputError, match="seats are given clockwise"):
        check_pose(any_meeting, getattr(any_meeting, kind)(), seats=seats)


def test_talkers_behind_a_calibrated_head_are_accepted(head_meeting):
    azimuth, frequency_hz = np.radians(np.arange(-90, 91, 5.0)), np.geomspace(250, 7000, 9)
    measured = MeasuredDelays(azimuth, frequency_hz, HEAD.compute_itd(azimuth, frequency_hz))
    # Negating the yaw is equivalent to mirroring every talker to the rear.
    gyro = head_meeting.gyro(scale=-1)
    assert check_recording(head_meeting.audio, Microphones(measured=measured), gyro)[1] == {}


def test_head_of_half_the_assumed_size_is_rejected(head_meeting):
    with pytest.raises(InputError, match=r"0\.5 times.*--mics"):
        check_recording(head_meeting.audio, Microphones(head_radius_m=0.175), head_meeting.yaw())
