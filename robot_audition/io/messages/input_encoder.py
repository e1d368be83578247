"""Encode the tracker's inputs as a robot's messages: the inverse of `InputDecoder`."""

from collections.abc import Iterator, Sequence

import numpy as np
from transforms3d.euler import euler2mat, euler2quat

from robot_audition.io.messages.output_encoder import Message
from robot_audition.io.messages.speaker_poses import create_yaw_quaternion
from robot_audition.io.messages.stamps import create_header
from robot_audition.tracking.inputs import (
    AudioChunk,
    Input,
    Motion,
    Playback,
    Position,
    RobotSpeaking,
)

AUDIO_TYPE = "robot_audition/msg/Audio"
SENSOR_TOPICS = {
    "audio": AUDIO_TYPE,
    "imu": "sensor_msgs/msg/Imu",
    "/tf": "tf2_msgs/msg/TFMessage",
    "odom": "nav_msgs/msg/Odometry",
    "robot_speaking": "std_msgs/msg/Bool",
    "playback": AUDIO_TYPE,
}
FIXED_FRAME = "odom"
UNMEASURED_COVARIANCE = [-1.0] + [0.0] * 8  # of a field that an IMU lacks (REP-145)
GRAVITY_M_S2 = 9.81


def encode_inputs(batch: list[Input], frame: str) -> Iterator[Message]:
    """As `encode_input`, for a batch in which a `Position` may lack its `yaw`, as in a pose table.

    Such a position becomes the translation of the batch's TF messages. Beside a gyro it is left
    out, since no message type holds a position without an orientation.
    """
    position = next((i for i in batch if isinstance(i, Position) and i.yaw is None), None)
    for item in batch:
        if isinstance(item, Motion):
            yield from _encode_motion(item, frame, position)
        elif not (isinstance(item, Position) and item.yaw is None):
            yield from encode_input(item, frame)


def encode_input(item: Input, frame: str, chunk_s: float = 0.02) -> Iterator[Message]:
    """Messages in order, each with the time at which a driver could first have sent it.

    A `Position` becomes odometry whose child is the head's `frame`, so it needs its `yaw`.
    """
    match item:
        case Motion():
            yield from _encode_motion(item, frame)
        case AudioChunk():
            for chunk in _split_audio(item.samples, item.rate, item.time, chunk_s):
                yield encode_audio(chunk, frame)
        case Playback():
            for chunk in _split_audio(item.samples[:, None], item.rate, item.time, chunk_s):
                # A loudspeaker's driver has a chunk before it sounds.
                yield _create_message("playback", chunk.time or 0.0, encode_audio(chunk, "").fields)
        case Position():
            assert item.yaw is not None
            for time, point, yaw in zip(item.time, item.value.tolist(), item.yaw, strict=True):
                yield encode_odometry(float(time), point, float(yaw), frame)
        case RobotSpeaking():
            yield _create_message("robot_speaking", item.time, {"data": item.speaking})


def encode_odometry(time: float, point: Sequence[float], yaw: float, frame: str) -> Message:
    position = dict(zip("xyz", point, strict=True))
    fields = {
        "header": create_header(time, FIXED_FRAME),
        "child_frame_id": frame,
        "pose": {"pose": {"position": position, "orientation": create_yaw_quaternion(yaw)}},
    }
    return _create_message("odom", time, fields)


def _split_audio(
    samples: np.ndarray, rate: int, time: float | None, chunk_s: float
) -> Iterator[AudioChunk]:
    length = max(round(chunk_s * rate), 1)
    for first in range(0, len(samples), length):
        yield AudioChunk(samples[first : first + length], rate, (time or 0.0) + first / rate)


def encode_audio(chunk: AudioChunk, frame: str) -> Message:
    start, (length, channels) = chunk.time or 0.0, chunk.samples.shape
    fields = {
        "header": create_header(start, frame),
        "rate": chunk.rate,
        "channels": channels,
        "samples": chunk.samples.ravel(),
    }
    return _create_message("audio", start + length / chunk.rate, fields)


def _create_message(topic: str, time: float, fields: dict) -> Message:
    return Message(topic, SENSOR_TOPICS[topic], time, fields)


def _encode_motion(
    motion: Motion, frame: str, position: Position | None = None
) -> Iterator[Message]:
    """A yaw goes out as TF, and a gyro or a heading as an IMU."""
    tilt = np.zeros((len(motion.time), 2)) if motion.tilt is None else motion.tilt
    for time, value, pitch, roll in np.column_stack([motion.time, motion.value, tilt]).tolist():
        rotation = dict(zip("wxyz", euler2quat(roll, pitch, value), strict=True))
        if motion.kind == "yaw":
            link = {"header": create_header(time, FIXED_FRAME), "child_frame_id": frame}
            transform = {"rotation": rotation}
            if position:
                point = (float(np.interp(time, position.time, axis)) for axis in position.value.T)
                transform["translation"] = dict(zip("xyz", point, strict=True))
            yield _create_message("/tf", time, {"transforms": [{**link, "transform": transform}]})
            continue
        up = euler2mat(roll, pitch, 0.0)[2]  # as the sensor sees it
        imu: dict = {
            "header": create_header(time, frame),
            "linear_acceleration": dict(zip("xyz", GRAVITY_M_S2 * up, strict=True)),
        }
        if motion.kind == "gyro":
            angular_velocity = dict(zip("xyz", value * up, strict=True))
            imu |= {
                "angular_velocity": angular_velocity,
                "orientation_covariance": UNMEASURED_COVARIANCE,
            }
        else:
            imu |= {"orientation": rotation, "angular_velocity_covariance": UNMEASURED_COVARIANCE}
        yield _create_message("imu", time, imu)
