import shutil
import sqlite3
from copy import copy
from types import SimpleNamespace

import numpy as np
import pytest
import robot_messages as robot
from robot_messages import (
    EPOCH,
    concatenate_motion_field,
    concatenate_samples,
    create_audio_records,
    create_rotation,
    merge_records,
    save_bag,
)
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import QosDurability
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from robot_audition.errors import InputError
from robot_audition.io.messages.typestore import create_header, create_message, find_typestore
from robot_audition.io.recording import open_recording
from robot_audition.settings.input_decoder import BagSettings
from robot_audition.tracking.inputs import RobotSpeaking

SOUND = robot.generate_noise(6)
TIMES = EPOCH + np.arange(60) / 10
IMU = robot.create_imu_records(TIMES, create_rotation(10 + 5 * (TIMES - EPOCH)))
RECORDS = merge_records(create_audio_records(SOUND, "stamped"), IMU)


def read_inputs(path, pose=None, **options):
    with open_recording(path, pose, BagSettings(**options)) as recording:
        return [item for batch in recording.batches() for item in batch], recording


def write_ros2(directory, storage, compression="NONE", records=RECORDS):
    writer = rosbag2.Writer(directory, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
    writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    topics, store = {topic: m.__msgtype__ for _, topic, m in records}, find_typestore()
    with writer:
        links = {t: writer.add_connection(t, name, typestore=store) for t, name in topics.items()}
        for time, topic, m in records:
            writer.write(links[topic], int(time * 1e9), store.serialize_cdr(m, m.__msgtype__))
    return directory


def write_ros1(directory, compression=None):
    store, store_ros2 = get_typestore(Stores.ROS1_NOETIC), find_typestore()
    name = "audio_common_msgs/msg/Audio{}".format
    for type_name in (name("Data"), name("Info"), name("DataStamped")):
        text = store_ros2.generate_msgdef(type_name, ros_version=2)[0].split("=")[0]
        store.register(get_types_from_msg(text, type_name))
    directory.mkdir()
    writer = rosbag1.Writer(directory / "old.bag")
    writer.chunk_threshold = 50_000
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    topics = {topic: m.__msgtype__ for _, topic, m in RECORDS}
    with writer:
        links = {t: writer.add_connection(t, name, typestore=store) for t, name in topics.items()}
        for time, topic, m in RECORDS:
            old = copy(m)
            if hasattr(m, "header"):
                old.header = SimpleNamespace(seq=0, **vars(m.header))
            data = store.serialize_ros1(old, m.__msgtype__)
            writer.write(links[topic], int(time * 1e9), data)
    return directory / "old.bag"


def convert_to_humble(directory):
    with sqlite3.connect(next(directory.glob("*.db3"))) as database:
        database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version=3")
    database.close()
    return directory


def write_split(directory):
    directory.mkdir()
    for part in range(12):  # so that _10 must sort after _9
        size = len(RECORDS) // 12 + 1
        records = RECORDS[part * size : (part + 1) * size]
        written = write_ros2(directory.with_name(f"bag_{part}"), "MCAP", records=records)
        shutil.move(next(written.glob("*.mcap")), directory)
    return directory


def write_unchunked(directory):
    """As the `fastwrite` preset does, and with a message out of order."""
    records = list(RECORDS)
    records[12] = (records[12][0] - 0.2, *records[12][1:])
    (file,) = write_ros2(directory, "MCAP", records=records).glob("*.mcap")
    data = file.read_bytes()
    chunk = 17 + int.from_bytes(data[9:17], "little")
    size = int.from_bytes(data[chunk + 41 : chunk + 49], "little")
    footer = b"\x02" + (20).to_bytes(8, "little") + bytes(20) + data[:8]
    file.write_bytes(data[:chunk] + data[chunk + 49 : chunk + 49 + size] + footer)
    return directory


KINDS = {
    "unchunked": write_unchunked,
    "mcap": lambda p: write_ros2(p, "MCAP"),
    "bare mcap": lambda p: next(write_ros2(p, "MCAP").glob("*.mcap")),
    "sqlite3": lambda p: write_ros2(p, "SQLITE3"),
    "humble": lambda p: convert_to_humble(write_ros2(p, "SQLITE3")),
    "chunks compressed": lambda p: write_ros2(p, "MCAP", "STORAGE"),
    "file compressed": lambda p: write_ros2(p, "SQLITE3", "FILE"),
    "messages compressed": lambda p: write_ros2(p, "SQLITE3", "MESSAGE"),
    "ros 1": write_ros1,
    "ros 1 lz4": lambda p: write_ros1(p, "LZ4"),
    "ros 1 bz2": lambda p: write_ros1(p, "BZ2"),
}
WHOLE = KINDS | {
    "split": write_split,
    "metadata named": lambda p: write_ros2(p, "MCAP") / "metadata.yaml",
    "odd name": lambda p: write_ros2(p, "SQLITE3").rename(p.with_name("take #2, 50%?")),
}


@pytest.mark.parametrize("kind", WHOLE)
def test_every_kind_of_bag_gives_the_same_inputs(tmp_path, kind):
    inputs, recording = read_inputs(WHOLE[kind](tmp_path / "bag"))
    np.testing.assert_array_equal(concatenate_samples(inputs), SOUND)
    np.testing.assert_allclose(
        np.degrees(concatenate_motion_field(inputs)), 10 + 5 * (TIMES - EPOCH)
    )
    assert (recording.rate, recording.channels, recording.problems) == (16_000, 2, [])
    assert recording.duration == pytest.approx(6, abs=0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_off_bag_gives_what_it_holds_and_says_so(tmp_path, kind):
    path = KINDS[kind](tmp_path / "bag")
    (tmp_path / "bag/metadata.yaml").unlink(missing_ok=True)
    (file,) = (tmp_path / "bag").iterdir()
    file.write_bytes(file.read_bytes()[: int(0.8 * file.stat().st_size)])
    inputs, recording = read_inputs(path)
    samples = concatenate_samples(inputs)
    assert 0.45 * len(SOUND) < len(samples) < len(SOUND)
    np.testing.assert_array_equal(samples, SOUND[: len(samples)])
    assert [problem.code for problem in recording.problems] == ["cut_off"]


def test_messages_still_in_sqlites_log_are_read(tmp_path):
    (file,) = write_ros2(tmp_path / "live", "SQLITE3").glob("*.db3")
    database = sqlite3.connect(file)
    database.executescript(
        "CREATE TABLE later AS SELECT * FROM messages WHERE id > 30;"
        "DELETE FROM messages WHERE id > 30; PRAGMA journal_mode=WAL;"
        "INSERT INTO messages SELECT * FROM later;"
    )
    shutil.copytree(tmp_path / "live", tmp_path / "killed")
    database.close()
    np.testing.assert_array_equal(concatenate_samples(read_inputs(tmp_path / "killed")[0]), SOUND)


@pytest.mark.parametrize("driver", robot.DRIVERS)
def test_every_drivers_audio_is_read_from_a_bag_with_no_definitions(tmp_path, driver):
    bag = save_bag(tmp_path / "bag", create_audio_records(SOUND[:8000], driver), "sqlite3")
    inputs, _ = read_inputs(convert_to_humble(bag))
    np.testing.assert_array_equal(concatenate_samples(inputs), SOUND[:8000])
    assert inputs[0].time == pytest.approx(EPOCH, abs=1e-5)


@pytest.mark.parametrize("name", ["x.mcap", "x.db3", "x.bag", "x.db3.zstd"])
@pytest.mark.parametrize("content", [b"", b"not a bag" * 99, b"\x89MCAP0\r\n" + b"\xff" * 99])
def test_what_is_not_a_bag_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        read_inputs(tmp_path / name)


def test_two_audio_topics_are_listed_and_one_can_be_chosen(tmp_path):
    ears, chest = (
        create_audio_records(SOUND, topic="/ears"),
        create_audio_records(-SOUND, topic="/chest"),
    )
    bag = save_bag(tmp_path / "bag", merge_records(ears, chest))
    with pytest.raises(InputError, match=r"/chest, /ears.*--audio-topic"):
        read_inputs(bag)
    with pytest.raises(InputError, match="choose from /chest, /ears"):
        read_inputs(bag, audio_topic="/ear")
    np.testing.assert_array_equal(
        concatenate_samples(read_inputs(bag, audio_topic="chest")[0]), -SOUND
    )


def test_audio_captures_twin_topics_are_one_and_its_info_may_come_last(tmp_path):
    stamped = create_audio_records(robot.generate_noise(8), "stamped", topic="/audio_stamped")[1:]
    plain = create_audio_records(robot.generate_noise(8), "unstamped")[1:]
    info = [(EPOCH + 8, "/audio_info", robot.create_audio_info())]
    inputs, recording = read_inputs(save_bag(tmp_path / "bag", merge_records(stamped, plain, info)))
    assert recording.audio_topic == "/audio_stamped"
    np.testing.assert_array_equal(concatenate_samples(inputs), robot.generate_noise(8))


TF = [(t, "/tf", robot.create_tf_message(t, ("base", "head", create_rotation(3)))) for t in TIMES]
OTHER_IMU = [(time, "/base/imu", imu) for time, _, imu in IMU]
MP3 = [(EPOCH, "/audio_info", robot.create_audio_info(coding="mp3")), *RECORDS[1:]]


@pytest.mark.parametrize(
    ("records", "options", "named"),
    [
        (IMU, {}, "no audio.*/imu"),
        (RECORDS[1:], {}, "AudioInfo"),
        (MP3, {}, "format:=wave"),
        (RECORDS + OTHER_IMU, {}, "/base/imu, /imu.*--pose-topic"),
        (RECORDS, {"pose_source": "tf"}, "no tf topic"),
        (create_audio_records(SOUND) + TF, {}, "from 'odom' to 'head'. TF has base, head"),
    ],
)
def test_a_bag_that_cannot_be_used_says_why(tmp_path, records, options, named):
    with pytest.raises(InputError, match=named):
        read_inputs(save_bag(tmp_path / "bag", merge_records(records)), **options)


def test_one_pose_source_is_chosen_for_the_whole_bag(tmp_path):
    goal = [
        (
            EPOCH,
            "/goal_pose",
            create_message("geometry_msgs/msg/PoseStamped", header=create_header(EPOCH)),
        )
    ]
    bag = save_bag(tmp_path / "bag", merge_records(RECORDS, TF[5:], goal))
    assert read_inputs(bag)[1].pose == "imu from /imu"
    assert read_inputs(bag, pose_source="none")[1].pose is None
    inputs, recording = read_inputs(bag, fixed_frame="base")
    assert recording.pose == "tf from /tf"
    np.testing.assert_allclose(np.degrees(concatenate_motion_field(inputs)), 3)
    assert (
        read_inputs(save_bag(tmp_path / "goal", goal + create_audio_records(SOUND)))[1].pose is None
    )


def test_a_pose_table_replaces_the_bags_pose(tmp_path):
    (tmp_path / "pose.csv").write_text("time,yaw_deg\n0,5\n6,7\n")
    inputs, _ = read_inputs(save_bag(tmp_path / "bag", RECORDS), tmp_path / "pose.csv")
    assert concatenate_motion_field(inputs, "time").tolist() == [EPOCH, EPOCH + 6]


def test_a_bad_message_is_counted_and_the_rest_are_read(tmp_path):
    bad = (EPOCH + 1, "/audio", robot.create_audio_message("ours", SOUND[:9], EPOCH + 1, rate=0))
    speaks = (EPOCH + 2, "/nao/robot_speaking", create_message("std_msgs/msg/Bool", data=True))
    inputs, recording = read_inputs(
        save_bag(tmp_path / "b", merge_records(create_audio_records(SOUND), [bad, speaks]))
    )
    np.testing.assert_array_equal(concatenate_samples(inputs), SOUND)
    assert recording.problems[0].message.startswith("1 of the messages on /audio")
    assert RobotSpeaking(pytest.approx(EPOCH + 2, abs=1e-5), True) in inputs


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_our_bags_offer_tf_static_as_transient_local(tmp_path, storage):
    static = (EPOCH, "/tf_static", robot.create_tf_message(0, ("head", "imu", create_rotation())))
    with rosbag2.Reader(save_bag(tmp_path / "bag", [static], storage)) as reader:
        (profile,) = reader.connections[0].ext.offered_qos_profiles
    assert profile.durability == QosDurability.TRANSIENT_LOCAL


def test_writer_never_overwrites_a_recording(tmp_path):
    with pytest.raises(InputError, match="exists"):
        save_bag(write_ros2(tmp_path / "theirs", "MCAP"), IMU)
