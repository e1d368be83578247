"""What `play` makes of each kind of recording, read back by the node's feed."""

from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import robot_messages as robot
import soundfile
from rclpy.serialization import deserialize_message
from rosbags import rosbag1
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from robot_audition.errors import InputError
from robot_audition.io.messages.input_decoder import InputDecoder
from robot_audition.ros.base.messages import import_message_class
from robot_audition.ros.playback_source import open_playback_source
from robot_audition.settings.input_decoder import InputDecoderSettings
from robot_audition.settings.nodes import PlaySettings
from robot_audition.tracking.inputs import AudioChunk, Playback, Position

SOUND = robot.generate_noise(1.0)
TIMES = robot.EPOCH + np.arange(50) / 50
HEAD = robot.create_rotation(yaw=np.linspace(10, 40, 50))


def play_recording(path, **settings):
    """The topics' types, and the inputs that a node would get."""
    decoder, inputs = InputDecoder(InputDecoderSettings()), []
    with ExitStack() as stack:
        source = open_playback_source(PlaySettings(str(path), **settings), stack)
        for time, topic, message in source.iter_messages():
            if isinstance(message, bytes):
                message = deserialize_message(message, import_message_class(source.types[topic]))
            inputs += decoder.push(topic, source.types[topic], message, time)
    return source.types, inputs


def create_imu_records(topic):
    return [(time, topic, message) for time, _, message in robot.create_imu_records(TIMES, HEAD)]


@pytest.mark.parametrize(
    ("driver", "sent_as"),
    [
        ("stamped", "audio_common_msgs/msg/AudioDataStamped"),
        ("portaudio", "audio_common_msgs/msg/AudioStamped"),
        ("introlab-old", "robot_audition/msg/Audio"),
    ],
)
def test_bag_is_published_with_node_topic_names_and_installed_types(tmp_path, driver, sent_as):
    records = robot.merge_records(
        robot.create_audio_records(SOUND, driver, topic="/mic/pcm"), create_imu_records("/head/imu")
    )
    types, inputs = play_recording(robot.save_bag(tmp_path / "bag", records))
    assert (types["audio"], types["imu"]) == (sent_as, "sensor_msgs/msg/Imu")
    np.testing.assert_array_equal(robot.concatenate_samples(inputs), SOUND)
    np.testing.assert_allclose(
        np.degrees(robot.concatenate_motion_field(inputs)), np.linspace(10, 40, 50)
    )


def test_recorded_tracker_frames_are_skipped(tmp_path):
    links = [("odom", "head"), ("head", "r1_audition_room")]
    tf = [
        (robot.EPOCH, "/tf", robot.create_tf_message(robot.EPOCH, (*each, HEAD[0])))
        for each in links
    ]
    bag = robot.save_bag(tmp_path / "bag", tf + robot.create_audio_records(SOUND))
    with ExitStack() as stack:
        cues = open_playback_source(PlaySettings(str(bag)), stack).iter_messages()
        (sent,) = (data for _, topic, data in cues if topic == "/tf")
    assert b"odom" in sent


def test_two_imu_topics_require_pose_topic(tmp_path):
    records = robot.merge_records(
        robot.create_audio_records(SOUND),
        create_imu_records("/head/imu"),
        create_imu_records("/base/imu"),
    )
    bag = robot.save_bag(tmp_path / "bag", records)
    with pytest.raises(InputError, match=r"/base/imu, /head/imu.*pose_topic"):
        play_recording(bag)
    assert len(
        robot.concatenate_motion_field(play_recording(bag, pose_topic="head/imu")[1])
    ) == len(TIMES)


def test_ros1_bag_is_converted(tmp_path):
    store = get_typestore(Stores.ROS1_NOETIC)
    for path in Path(__file__).parent.glob("interfaces/audio_common_msgs/*.msg"):
        store.register(get_types_from_msg(path.read_text(), f"audio_common_msgs/msg/{path.stem}"))
    links = {}
    with rosbag1.Writer(tmp_path / "old.bag") as bag:
        for time, topic, message in robot.merge_records(
            robot.create_audio_records(SOUND, "unstamped"), create_imu_records("/imu")
        ):
            if topic not in links:
                links[topic] = bag.add_connection(topic, message.__msgtype__, typestore=store)
            if topic == "/imu":
                message.header = SimpleNamespace(seq=0, **vars(message.header))
            data = store.serialize_ros1(message, message.__msgtype__)
            bag.write(links[topic], round(time * 1e9), data)
    _, inputs = play_recording(tmp_path / "old.bag")
    np.testing.assert_array_equal(robot.concatenate_samples(inputs), SOUND)
    np.testing.assert_allclose(
        np.degrees(robot.concatenate_motion_field(inputs)), np.linspace(10, 40, 50)
    )


def test_pose_table_is_interleaved_with_audio_file(tmp_path):
    soundfile.write(tmp_path / "a.wav", SOUND, robot.RATE, "FLOAT")
    (tmp_path / "yaw.csv").write_text(
        "time,yaw_deg\n" + "".join(f"{k / 50},{k}\n" for k in range(51))
    )
    settings = PlaySettings(str(tmp_path / "a.wav"), str(tmp_path / "yaw.csv"))
    with ExitStack() as stack:
        times = [time for time, *_ in open_playback_source(settings, stack).iter_messages()]
    assert times == sorted(times)
    _, inputs = play_recording(tmp_path / "a.wav", pose=settings.pose)
    np.testing.assert_array_equal(robot.concatenate_samples(inputs), SOUND)
    np.testing.assert_allclose(
        np.degrees(robot.concatenate_motion_field(inputs))[:50], range(50), atol=1e-6
    )


def test_pose_table_position_is_the_translation_in_tf(tmp_path):
    soundfile.write(tmp_path / "a.wav", SOUND, robot.RATE, "FLOAT")
    rows = "".join(f"{k / 50},{k},{1 + k / 100},2\n" for k in range(51))
    (tmp_path / "pose.csv").write_text("time,yaw_deg,x_m,y_m\n" + rows)
    _, inputs = play_recording(tmp_path / "a.wav", pose=str(tmp_path / "pose.csv"))
    positions = np.concatenate([item.value for item in inputs if isinstance(item, Position)])
    np.testing.assert_allclose(positions[:50], [(1 + k / 100, 2, 0) for k in range(50)])


@pytest.mark.parametrize("driver", ["stamped", "introlab-old"])
def test_playback_topic_of_a_bag_is_published_as_playback(tmp_path, driver):
    loudspeaker = SOUND[::-1, :1]
    records = robot.merge_records(
        robot.create_audio_records(SOUND, driver, topic="/mic/pcm"),
        robot.create_audio_records(loudspeaker, driver, topic="/tts/playback"),
    )
    _, inputs = play_recording(robot.save_bag(tmp_path / "bag", records))
    for kind, expected in ((AudioChunk, SOUND), (Playback, loudspeaker[:, 0])):
        samples = np.concatenate([item.samples for item in inputs if isinstance(item, kind)])
        np.testing.assert_array_equal(samples, expected)
