import numpy as np
import pytest
import robot_messages as robot
import soundfile
from robot_messages import (
    EPOCH,
    concatenate_position_field,
    create_audio_records,
    create_imu_records,
    create_rotation,
    create_tf_message,
    merge_records,
    push_all,
    save_bag,
)

from robot_audition.errors import InputError
from robot_audition.io.messages.input_decoder import InputDecoder
from robot_audition.io.recording import open_recording
from robot_audition.settings.input_decoder import BagSettings
from robot_audition.tracking.inputs import Playback, Position

ELAPSED_S = np.arange(150) / 25
TIMES = EPOCH + ELAPSED_S
SAMPLES = robot.generate_noise(6)
AUDIO = create_audio_records(SAMPLES)
BASE, NECK = create_rotation(30 + 15 * ELAPSED_S), create_rotation(40 * np.sin(ELAPSED_S))
BASE_PATH = np.column_stack([0.4 * ELAPSED_S, np.cos(ELAPSED_S), 0 * ELAPSED_S])
NECK_OFFSET, HEAD_OFFSET = [0.2, 0, 1], [0.1, 0, 0.1]
HEAD_PATH = BASE_PATH + BASE.apply(NECK_OFFSET) + (BASE * NECK).apply(HEAD_OFFSET)
STATIC = [
    (EPOCH, "/tf_static", create_tf_message(0, ("neck", "head", create_rotation(), HEAD_OFFSET)))
]
NECK_TF = [
    (time, "/tf", create_tf_message(time, ("base", "neck", rotation, NECK_OFFSET)))
    for time, rotation in zip(TIMES, NECK, strict=True)
]
BASE_POSES = list(zip(TIMES, BASE, BASE_PATH, strict=True))
BASE_TF = [(t, "/tf", create_tf_message(t, ("odom", "base", r, p))) for t, r, p in BASE_POSES]
ODOMETRY = [robot.create_odometry_record(t, r, position=p) for t, r, p in BASE_POSES]
IMU = create_imu_records(TIMES, create_rotation(100) * BASE * NECK)


def read_bag(directory, *streams, **options):
    path = save_bag(directory, merge_records(*streams))
    with open_recording(path, settings=BagSettings(**options)) as recording:
        return [item for batch in recording.batches() for item in batch], recording


@pytest.mark.parametrize(
    ("streams", "pose_source", "description"),
    [
        ([BASE_TF], "auto", "tf from /tf, /tf_static"),
        ([ODOMETRY], "auto", "odometry from /odom"),
        ([ODOMETRY, IMU], "auto", "imu from /imu, position from /odom"),
        ([BASE_TF, ODOMETRY, IMU], "gyro", "gyro from /imu, position from /tf, /tf_static"),
    ],
)
def test_the_heads_position_comes_from_tf_or_odometry(tmp_path, streams, pose_source, description):
    inputs, recording = read_bag(
        tmp_path, STATIC, NECK_TF, *streams, AUDIO, pose_source=pose_source
    )
    assert (recording.pose, recording.position_frame) == (description, "odom")
    assert recording.problems == []
    np.testing.assert_allclose(concatenate_position_field(inputs)[-149:], HEAD_PATH[1:], atol=1e-5)
    if IMU in streams:
        expected_yaw = (BASE * NECK).as_euler("ZYX")[1:, 0]
        np.testing.assert_allclose(
            concatenate_position_field(inputs, "yaw")[-149:], expected_yaw, atol=1e-5
        )
    else:
        assert all(item.yaw is None for item in inputs if isinstance(item, Position))


@pytest.mark.parametrize(("position_source", "frame"), [("auto", "odom"), ("none", "")])
def test_position_source_none_disables_the_position(position_source, frame):
    decoder = InputDecoder(BagSettings(position_source=position_source))
    inputs = push_all(decoder, merge_records(STATIC, NECK_TF, BASE_TF))
    assert any(isinstance(item, Position) for item in inputs) == bool(frame)
    assert decoder.position_frame == frame


def test_odometry_that_misses_the_necks_rotation_is_not_used(tmp_path):
    straight = [
        robot.create_odometry_record(t, create_rotation(), position=p) for t, _, p in BASE_POSES
    ]
    inputs, recording = read_bag(tmp_path, straight, create_imu_records(TIMES, NECK), AUDIO)
    assert not any(isinstance(item, Position) for item in inputs)
    assert [problem.code for problem in recording.problems] == ["position_unused"]


def test_several_odometry_topics_need_a_choice(tmp_path):
    streams = [[(t, name, m) for t, _, m in ODOMETRY] for name in ("/wheels", "/visual")]
    with pytest.raises(InputError, match=r"/visual, /wheels.*--odometry-topic"):
        read_bag(tmp_path / "a", *streams, IMU, AUDIO)
    _, recording = read_bag(tmp_path / "b", *streams, IMU, AUDIO, odometry_topic="wheels")
    assert recording.pose.endswith("position from /wheels")


@pytest.mark.parametrize("driver", ["ours", "stamped", "unstamped"])
@pytest.mark.parametrize(("topic", "setting"), [("/r2/playback", None), ("/tts", "tts")])
def test_a_playback_topic_is_mixed_to_mono_and_timed_by_its_start(tmp_path, driver, topic, setting):
    played = SAMPLES[:16_000]
    records = create_audio_records(played, driver, start=EPOCH + 2, topic=topic)
    records = [(time - 0.1, *rest) for time, *rest in records]  # sent before it sounds
    inputs, _ = read_bag(
        tmp_path, create_audio_records(SAMPLES, driver), records, playback_topic=setting
    )
    chunks = [item for item in inputs if isinstance(item, Playback)]
    np.testing.assert_array_equal(np.concatenate([c.samples for c in chunks]), played.mean(axis=1))
    assert chunks[0].time == pytest.approx(EPOCH + 2, abs=1e-4)
    np.testing.assert_array_equal(robot.concatenate_samples(inputs), SAMPLES)


def test_a_playback_file_starts_with_the_audio_and_replaces_the_topic(tmp_path):
    soundfile.write(tmp_path / "played.wav", SAMPLES, 8000, "FLOAT")
    bag = save_bag(
        tmp_path / "bag", merge_records(AUDIO, create_audio_records(-SAMPLES, topic="/playback"))
    )
    with open_recording(bag, playback=tmp_path / "played.wav") as recording:
        inputs = [item for batch in recording.batches() for item in batch]
    chunks = [item for item in inputs if isinstance(item, Playback)]
    assert (inputs[0].time, inputs[0].rate) == (EPOCH, 8000)
    played = np.concatenate([chunk.samples for chunk in chunks])
    assert 6 * 8000 < len(played) < len(SAMPLES)
    np.testing.assert_array_equal(played, SAMPLES[: len(played)].mean(axis=1))


@pytest.mark.parametrize("is_stamped", [True, False])
@pytest.mark.parametrize(("rate", "channels"), [(48_000, 2), (16_000, 1), (14_700, 2), (8_000, 6)])
def test_a_wrong_declared_format_is_found_from_the_messages_times(
    tmp_path, is_stamped, rate, channels
):
    data = robot.to_pcm16(robot.generate_noise(7)).tobytes()
    records = robot.create_byte_records(data, 1200, stamped=is_stamped)
    with pytest.raises(InputError, match=rf"declared as {rate} Hz .* set audio_rate"):
        read_bag(tmp_path, records, audio_rate=rate, audio_channels=channels)
    decoder = InputDecoder(BagSettings(audio_rate=rate, audio_channels=channels))
    push_all(decoder, records[:-20])
    assert push_all(decoder, records[-20:]) == []
    assert [problem.code for problem in decoder.get_problems()] == ["wrong_audio_rate"]


@pytest.mark.parametrize("fault", ["jitter", "losses", "bursts", "stall"])
def test_irregular_arrival_is_not_a_wrong_rate(fault):
    rng = np.random.default_rng(0)
    decoder = InputDecoder(BagSettings(audio_rate=16_000, audio_channels=2))
    data = robot.to_pcm16(robot.generate_noise(12)).tobytes()
    for index, (time, topic, message) in enumerate(
        robot.create_byte_records(data, 1280, stamped=False)
    ):
        arrival = {
            "jitter": time + rng.uniform(0, 0.02),
            "bursts": np.ceil(time * 2) / 2,
            "stall": max(time, EPOCH + 6) if time > EPOCH + 3 else time,
        }.get(fault, time)
        if fault != "losses" or index % 4:
            push_all(decoder, [(arrival, topic, message)])
            assert decoder.get_problems() == []
