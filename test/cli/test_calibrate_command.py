import numpy as np
import pytest
import soundfile
from calibration_scenes import create_calibration_scene
from command_line import assert_command_fails, assert_command_succeeds, read_csv_rows

from robot_audition.simulation.meeting import simulate


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """Swapped channels, one of them inverted, and a reversed yaw that is stamped 100 ms early."""
    directory, meeting = (
        tmp_path_factory.mktemp("rig"),
        simulate(create_calibration_scene(12, 9, period_s=3)),
    )
    soundfile.write(directory / "sweep.wav", meeting.audio[:, ::-1] * [-1, 1], 16000)
    time = np.arange(1201) / 100
    table = np.column_stack([time, -np.degrees(meeting.truth.yaw(time + 0.1))])
    np.savetxt(directory / "pose.csv", table, delimiter=",", header="time,yaw_deg", comments="")
    return directory


def test_track_is_right_with_the_file_that_calibrate_writes(rig, tmp_path):
    recording, mics = [rig / "sweep.wav", "--pose", rig / "pose.csv"], tmp_path / "rig.yaml"
    mics.write_text("head_radius_m: 0.07")
    output = assert_command_succeeds("calibrate", *recording, "--first-turn", "left", "--out", mics)
    assert all(word in output for word in ("SWAPPED", "INVERTED", "REVERSED", "ms late"))
    assert (tmp_path / "rig.1.yaml").read_text() == "head_radius_m: 0.07"
    assert (tmp_path / "rig.png").read_bytes().startswith(b"\x89PNG")
    output = assert_command_succeeds(
        "track", *recording, "--mics", mics, "--out", tmp_path, "--no-report"
    )
    (speaker,) = read_csv_rows(tmp_path / "speakers.csv")
    assert float(speaker["azimuth_deg"]) == pytest.approx(9, abs=2)
    assert "Warning" not in output


def test_failure_leaves_the_earlier_file_intact(rig, tmp_path):
    (mics := tmp_path / "rig.yaml").write_text("head_radius_m: 0.07")
    assert "no head pose" in assert_command_fails("calibrate", rig / "sweep.wav", "--out", mics)
    assert "overwrite" in assert_command_fails(
        "calibrate", rig / "sweep.wav", "--mics", mics, "--out", mics
    )
    assert ".yaml" in assert_command_fails(
        "calibrate", rig / "sweep.wav", "--out", rig / "pose.csv"
    )
    assert mics.read_text() == "head_radius_m: 0.07"
