import re

import numpy as np
import pytest
import robot_messages as robot
import soundfile
from command_line import assert_command_fails, assert_command_succeeds, read_csv_rows, run_command
from robot_messages import (
    EPOCH,
    create_audio_records,
    create_imu_records,
    create_rotation,
    merge_records,
    save_bag,
)

from robot_audition.io.bags.reader import open_bag
from robot_audition.io.files.rttm import read_rttm
from robot_audition.io.messages.typestore import create_message
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Talker

TIMES = np.arange(401) / 50


@pytest.fixture
def track(tmp_path_factory):
    def track_records(records, *flags):
        output_directory = tmp_path_factory.mktemp("run")
        bag = save_bag(output_directory / "bag", records)
        return output_directory, assert_command_succeeds(
            "track", bag, "--out", output_directory, "--no-report", *flags
        )

    return track_records


@pytest.fixture(scope="module")
def tf(dialogue):
    poses = zip(EPOCH + TIMES, create_rotation(np.degrees(dialogue.truth.yaw(TIMES))), strict=True)
    return [
        (time, "/tf", robot.create_tf_message(time, ("odom", "head", at))) for time, at in poses
    ]


def read_frame_speakers(output_directory):
    return np.array([frame["speaker"] for frame in read_csv_rows(output_directory / "frames.csv")])


def test_a_bag_gives_what_its_files_give(dialogue_directory, tmp_path):
    for name, source in [
        ("a", [dialogue_directory / "bag"]),
        ("b", [dialogue_directory / "audio.wav", "--pose", dialogue_directory / "yaw.csv"]),
    ]:
        assert_command_succeeds(
            "track",
            *source,
            "--seats",
            dialogue_directory / "seats.yaml",
            "--out",
            tmp_path / name,
            "--no-report",
        )
    assert (
        np.mean(read_frame_speakers(tmp_path / "a") == read_frame_speakers(tmp_path / "b")) > 0.99
    )
    assert read_csv_rows(tmp_path / "a/frames.csv")[-1]["time"] == "7.990"


def test_the_size_of_the_messages_does_not_matter(track, dialogue, tf):
    pcm, info = (
        robot.to_pcm16(dialogue.audio).tobytes(),
        [(EPOCH, "/audio_info", robot.create_audio_info())],
    )
    results = set()
    for size in (1001, 640, 10_880):  # 10 ms and 170 ms
        output_directory, _ = track(merge_records(info, robot.create_byte_records(pcm, size), tf))
        results.add(
            (output_directory / "frames.csv").read_text()
            + (output_directory / "turns.rttm").read_text()
        )
    assert len(results) == 1 and "SPEAKER" in results.pop()


@pytest.mark.parametrize("later_s", [8.1, 0], ids=["wall clock", "simulated time"])
def test_the_second_pass_of_a_loop_equals_the_first(track, dialogue, tf, later_s):
    once = merge_records(create_audio_records(dialogue.audio), tf)
    output_directory, stdout = track(
        once + [(time + later_s, topic, m) for time, topic, m in once], "--report"
    )
    assert "pass-2" in stdout
    for name in ("frames.csv", "turns.rttm", "speakers.csv"):
        assert (output_directory / name).read_text() == (
            output_directory / "pass-2" / name
        ).read_text()
    assert len(read_rttm(output_directory / "turns.rttm")) == 2
    sizes = [page.stat().st_size for page in output_directory.rglob("report.html")]
    assert sizes[0] == pytest.approx(sizes[1], rel=0.02)


def test_dropped_audio_and_a_silent_imu_keep_time_right_and_are_named(
    track, dialogue, dialogue_directory
):
    imu = create_imu_records(
        EPOCH + TIMES, create_rotation(np.degrees(dialogue.truth.yaw(TIMES))), False
    )
    imu = [record for record in imu if not 2.6 < record[0] - EPOCH < 7.6]
    audio = [r for k, r in enumerate(create_audio_records(dialogue.audio, size=320)) if k % 20 != 7]
    output_directory, stdout = track(
        merge_records(audio, imu), "--seats", dialogue_directory / "seats.yaml"
    )
    assert "0.40 s of audio is missing" in stdout and "pose is missing" in stdout
    assert read_csv_rows(output_directory / "frames.csv")[-1]["time"] == "7.990"
    assert (read_frame_speakers(output_directory)[450:750] == "B").mean() > 0.9


@pytest.fixture(scope="module")
def looking_down():
    yaw = [(0, 0), (1, 0), (2, 25), (3, 25), (4, -10)]
    scene = Scene(5, [Talker("A", 50)], [("A", 0.3, 4.9)], yaw, 30, reverberation_s=0.2)
    return simulate(scene)


@pytest.mark.parametrize("roll", [180, 90])
@pytest.mark.parametrize("orientation", [True, False])
def test_an_imu_upside_down_or_on_its_side_on_a_pitched_head(
    track, looking_down, roll, orientation
):
    head = create_rotation(np.degrees(looking_down.truth.yaw(TIMES[:251])), 30)
    imu = create_imu_records(EPOCH + TIMES[:251], head * create_rotation(roll=roll), orientation)
    mounting = (
        EPOCH,
        "/tf_static",
        robot.create_tf_message(0, ("head", "imu", create_rotation(roll=roll))),
    )
    output_directory, _ = track(
        merge_records([mounting], imu, create_audio_records(looking_down.audio))
    )
    (speaker,) = read_csv_rows(output_directory / "speakers.csv")
    assert float(speaker["azimuth_deg"]) == pytest.approx(50, abs=5)


def test_nobody_is_found_while_the_robot_says_that_it_speaks(track, dialogue, tf):
    says = [
        (EPOCH + t, "/robot_speaking", create_message("std_msgs/msg/Bool", data=t < 1))
        for t in (0, 4)
    ]
    output_directory, _ = track(merge_records(says, create_audio_records(dialogue.audio), tf))
    (speaker,) = read_csv_rows(output_directory / "speakers.csv")
    assert float(speaker["azimuth_deg"]) == pytest.approx(30, abs=5)


@pytest.mark.parametrize("gap_s", [30, 86_400])
def test_separated_audio_keeps_gap_or_reports_omitting_it(track, dialogue, gap_s):
    records = [
        *create_audio_records(dialogue.audio[:64_000]),
        *create_audio_records(dialogue.audio[64_000:], start=EPOCH + 4 + gap_s),
    ]
    output_directory, stdout = track(records, "--separate")
    last_turn = read_rttm(output_directory / "turns.rttm")[-1]
    samples, rate = soundfile.read(output_directory / f"voices/{last_turn.speaker.name}.flac")
    omitted = re.search(r"leave out a gap of ([\d.]+) s", stdout)
    assert bool(omitted) == (gap_s > 3600) and last_turn.end > gap_s + 7
    end = round((last_turn.end - (float(omitted[1]) if omitted else 0)) * rate)
    assert len(samples) == pytest.approx(end, abs=rate / 2)
    assert samples[end - rate : end].std() > 0.1 * dialogue.audio.std()


def test_the_results_bag_agrees_with_the_tables(dialogue_directory, tmp_path):
    arguments = [
        "track",
        dialogue_directory / "bag",
        "--seats",
        dialogue_directory / "seats.yaml",
        "--no-report",
    ]
    assert_command_succeeds(*arguments, "--out", tmp_path, "--bag-out", tmp_path / "results")
    with open_bag(tmp_path / "results") as bag:
        assert set(bag.topics) == {
            "/speakers",
            "/speaker_poses",
            "/turns",
            "/markers",
            "/look_at",
            "/tf",
        }
        read = {
            name: [bag.deserialize_message(name, r[2]) for r in bag.iter_raw_messages([name])]
            for name in bag.topics
        }
    names = [{s.id: s.name for s in m.speakers}.get(m.active_id, "") for m in read["/speakers"]]
    assert names == read_frame_speakers(tmp_path).tolist()
    assert read["/speakers"][0].header.stamp.sec == EPOCH
    assert [turn.name for turn in read["/turns"]] == ["A", "B"]
    in_tf = {each.child_frame_id for each in read["/tf"][0].transforms}
    assert {marker.header.frame_id for marker in read["/markers"][-1].markers} <= in_tf


def test_inspect_lists_topics_and_finds_nothing_wrong_with_a_good_bag(dialogue_directory):
    stdout = assert_command_succeeds("inspect", dialogue_directory / "bag")
    for fact in ("robot_audition/msg/Audio", "2 channels, 16000 Hz", "tf from /tf", "50 degrees"):
        assert fact in stdout
    assert stdout.endswith("No problems found.\n")


def test_inspect_names_each_fault(dialogue, tf, tmp_path):
    faulty = np.clip(dialogue.audio * [30, 0], -1, 1).astype(np.float32)
    audio = create_audio_records(faulty)
    result = run_command(
        "inspect", save_bag(tmp_path / "bag", merge_records(audio[:30] + audio[35:], tf[:200]))
    )
    for fault in ("(left ear) is clipping", "0.50 s of audio", "pose is missing"):
        assert fault in result.stdout
    assert result.exit_code == 1 and "(right ear) is dead" in result.stderr


def test_inspect_refuses_what_track_would(dialogue, tmp_path):
    mono = save_bag(tmp_path / "mono", create_audio_records(dialogue.audio[:, :1].copy()))
    assert "expected 2 audio channels but got 1" in assert_command_fails("inspect", mono)
