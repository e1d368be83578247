import numpy as np
import pytest
import soundfile
from command_line import assert_command_fails, assert_command_succeeds, read_csv_rows


@pytest.fixture
def save_recording(random_meeting, tmp_path):
    meeting = random_meeting(50, 4, seed=2)

    def save_files(gains=(1, 1), channels=(0, 1), yaw_scale=1.0, delay_s=0.0):
        soundfile.write(tmp_path / "audio.wav", meeting.audio[:, channels] * gains, 16000)
        time = np.arange(5100) / 100
        table = np.column_stack([time, np.degrees(meeting.truth.yaw(time - delay_s)) * yaw_scale])
        np.savetxt(tmp_path / "pose.csv", table, delimiter=",", header="time,yaw_deg", comments="")
        return [tmp_path / "audio.wav", "--pose", tmp_path / "pose.csv"], meeting

    return save_files


def test_track_corrects_three_faults_and_reports_each(save_recording, tmp_path):
    inputs, meeting = save_recording(gains=(1, -1), yaw_scale=np.pi / 180, delay_s=0.1)
    output = assert_command_succeeds("track", *inputs, "--no-report", "--out", tmp_path / "out")
    assert output.count("Corrected") == 3
    rows = read_csv_rows(tmp_path / "out/frames.csv")
    azimuth_deg = np.array([float(row["azimuth_deg"]) for row in rows if row["azimuth_deg"]])
    seats_deg = np.degrees(list(meeting.truth.seats.values()))
    is_near = np.abs(azimuth_deg[:, None] - seats_deg) < 6
    assert is_near.any(axis=1).mean() > 0.9 and (is_near.sum(axis=0) > 100).all()


def test_track_stops_on_swapped_ears_and_writes_nothing(save_recording, tmp_path):
    inputs, _ = save_recording(channels=(1, 0))
    error = assert_command_fails("track", *inputs, "--no-report", "--out", tmp_path / "out")
    assert "swapped" in error and "--no-check-consistency" in error
    assert not list(tmp_path.glob("out/*.csv"))


def test_inspect_reports_what_track_would_do(save_recording):
    output = assert_command_succeeds("inspect", *save_recording(delay_s=0.45)[0])
    assert "s late" in output and "Corrected" in output
    assert "a copy of channel 0" in assert_command_fails(
        "inspect", *save_recording(channels=(0, 0))[0]
    )
