"""The launch files' nodes as separate processes, seen from a third."""

import csv
import subprocess
from pathlib import Path

import numpy as np
import pytest
from ament_index_python import get_package_prefix
from ros.launcher import PACKAGE, Launcher, read_launch_file
from ros.probe import Probe, count_differences, get_active_speaker, split_passes

from robot_audition.geometry import wrap_angle
from robot_audition.io.messages.stamps import to_seconds
from robot_audition.kernels.cache import get_cache_directory
from robot_audition.simulation.bag import START_S
from robot_audition.simulation.files import write_meeting

COMMAND = Path(get_package_prefix(PACKAGE), "lib", PACKAGE, "robot-audition")


@pytest.fixture(scope="module")
def recording(tmp_path_factory, random_meeting):
    directory = tmp_path_factory.mktemp("recording")
    meeting = random_meeting(12, 3, seed=1)
    write_meeting(meeting, directory, bag="gyro")
    return directory, meeting.truth


@pytest.fixture(scope="module")
def replay(recording, tmp_path_factory):
    """The messages that are received while the bag is played twice over."""
    with Probe() as probe, Launcher(tmp_path_factory.mktemp("replay")) as launch:
        probe.register_launcher(launch)
        for topic in ("speakers", "turns", "markers", "/tf", "/diagnostics"):
            probe.record_topic(topic)
        bag = recording[0] / "bag"
        tracker, play = read_launch_file("replay.launch.xml", recording=bag, speed=2, loop=True)
        launch.start_node(tracker)
        probe.wait_for_node()
        launch.start_node(play)
        probe.wait_until(lambda: len(probe.messages["speakers"]) > 2450)
    return probe.messages


def test_speaker_azimuths_match_ground_truth(replay, recording):
    truth, first = recording[1], split_passes(replay["speakers"])[0]
    time = np.array([to_seconds(each.header.stamp) for each in first]) - START_S
    np.testing.assert_allclose(time, np.arange(len(time)) / 100, atol=1e-4)
    right = [
        bool(received)
        and abs(wrap_angle(received.azimuth - truth.seats[truth.names[who]])) < np.radians(12)
        for who, received in zip(truth.active(time), map(get_active_speaker, first), strict=True)
        if who >= 0
    ]
    assert np.mean(right) > 0.7


def test_node_output_matches_frames_csv(replay, recording, tmp_path):
    command = [COMMAND, "track", recording[0] / "bag", "--out", tmp_path, "--no-report"]
    subprocess.run(command, check=True)
    rows = list(csv.DictReader((tmp_path / "frames.csv").open()))
    first = split_passes(replay["speakers"])[0]
    assert len(first) == len(rows)
    for row, state in zip(rows, first, strict=True):
        assert row["speaker"] == (
            get_active_speaker(state).name if get_active_speaker(state) else ""
        )
        assert float(row["head_yaw_deg"]) == pytest.approx(np.degrees(state.head_yaw), abs=0.06)
        if row["speaker"]:
            azimuth_deg = np.degrees(get_active_speaker(state).azimuth)
            assert float(row["azimuth_deg"]) == pytest.approx(azimuth_deg, abs=0.06)


def test_second_pass_of_looping_bag_equals_first(replay):
    first, second, *_ = split_passes(replay["speakers"])
    assert count_differences(first, second) == 0
    assert any(
        value.key == "restarted" for r in replay["/diagnostics"] for value in r.status[0].values
    )


def test_turns_cover_reference_speech(replay, recording):
    turns = {(to_seconds(t.start) - START_S, to_seconds(t.end) - START_S) for t in replay["turns"]}
    for _, start, end in recording[1].turns:
        covered = sum(max(min(end, b) - max(start, a), 0) for a, b in turns)
        assert covered > 0.6 * (end - start)


def test_markers_and_tf_match_speaker_azimuths(replay):
    states = {to_seconds(each.header.stamp): each for each in split_passes(replay["speakers"])[0]}
    checked, colours = 0, {}
    for markers in (each.markers for each in replay["markers"]):
        state = states[to_seconds(markers[0].header.stamp)]
        drawn = {(each.ns, each.id): each for each in markers if each.action == each.ADD}
        for speaker in state.speakers:
            ball = drawn["speaker", speaker.id]
            position = ball.pose.position
            assert np.arctan2(position.y, position.x) == pytest.approx(speaker.azimuth)
            assert drawn["label", speaker.id].text.startswith(speaker.name)
            assert colours.setdefault(speaker.id, ball.color) == ball.color
            checked += ("speaking", speaker.id) in drawn
    assert checked > 50
    room, *voices = replay["/tf"][len(states) // 5 - 1].transforms
    state = states[to_seconds(room.header.stamp)]
    assert (room.header.frame_id, room.child_frame_id) == ("head", state.header.frame_id)
    assert [each.child_frame_id for each in voices] == [f"voice_s{s.id}" for s in state.speakers]


def test_kernel_cache_is_outside_read_only_install(replay, installed_package):
    cached_names = {path.name for path in get_cache_directory().iterdir()}
    assert cached_names and not get_cache_directory().is_relative_to(installed_package)
    installed_paths = list(installed_package.rglob("*"))
    assert not [p for p in installed_paths if p.name in cached_names or p.suffix == ".nbi"]
