"""Messages as each real driver sends them, made without the code that decodes them."""

import numpy as np
from scipy.spatial.transform import Rotation

from robot_audition.io.bags.writer import write_bag
from robot_audition.io.messages.typestore import create_header, create_message
from robot_audition.tracking.inputs import AudioChunk, Motion, Position

EPOCH = 1_700_000_000.0
RATE = 16_000
DRIVERS = ["ours", "stamped", "unstamped", "portaudio", "introlab", "introlab-old", "naoqi"]
UNMEASURED_COVARIANCE = [-1.0] + [0.0] * 8


def to_pcm16(samples):
    return np.rint(samples * 32768).clip(-32768, 32767).astype("<i2")


def generate_noise(seconds=0.5, channels=2, seed=0):
    """Samples that 16 bits hold exactly."""
    whole = np.random.default_rng(seed).integers(-20_000, 20_000, (int(seconds * RATE), channels))
    return (whole / 32768).astype(np.float32)


def create_audio_info(channels=2, rate=RATE, sample_format="S16LE", coding="wave"):
    fields = {"sample_rate": rate, "sample_format": sample_format, "coding_format": coding}
    return create_message("audio_common_msgs/msg/AudioInfo", channels=channels, **fields)


def create_audio_data(data, stamp=None):
    audio = create_message("audio_common_msgs/msg/AudioData", data=np.frombuffer(data, np.uint8))
    if stamp is None:
        return audio
    return create_message(
        "audio_common_msgs/msg/AudioDataStamped", header=create_header(stamp), audio=audio
    )


def create_audio_message(driver, samples, start, rate=RATE, frame="head", channels=None):
    whole, end = to_pcm16(samples).ravel(), start + len(samples) / (rate or RATE)
    channels = samples.shape[1] if channels is None else channels
    if driver == "ours":
        fields = {"rate": rate, "channels": channels, "samples": samples.ravel()}
        return create_message(
            "robot_audition/msg/Audio", header=create_header(start, frame), **fields
        )
    if driver in ("stamped", "unstamped"):
        return create_audio_data(whole.tobytes(), start if driver == "stamped" else None)
    if driver == "portaudio":
        info = {"format": 8, "channels": channels, "rate": rate, "chunk": len(samples)}
        audio = {"audio_data": {"int16_data": whole}, "info": info}
        name = "audio_common_msgs/msg/AudioStamped"
        return create_message(name, header=create_header(start, frame), audio=audio)
    if driver == "naoqi":
        fields = {"frequency": rate, "channel_map": np.resize([0, 2], channels), "data": whole}
        return create_message(
            "naoqi_bridge_msgs/msg/AudioBuffer", header=create_header(end), **fields
        )
    return create_message(
        f"audio_utils{'_msgs' * (driver == 'introlab')}/msg/AudioFrame",
        header=create_header(end, frame),
        format="signed_16",
        channel_count=channels,
        sampling_frequency=rate,
        frame_sample_count=len(samples),
        data=whole.view(np.uint8),
    )


def create_audio_records(samples, driver="ours", size=1600, start=EPOCH, topic="/audio"):
    """(arrival, topic, message) for each chunk."""
    records = []
    if driver in ("stamped", "unstamped"):
        records.append((start, f"{topic}_info", create_audio_info(samples.shape[1])))
    for first in range(0, len(samples), size):
        part, time = samples[first : first + size], start + first / RATE
        records.append((time + len(part) / RATE, topic, create_audio_message(driver, part, time)))
    return records


def create_byte_records(data, size, start=EPOCH, stamped=True):
    """16-bit stereo, cut into messages of `size` bytes."""
    times = (start + at / (4 * RATE) for at in range(0, len(data), size))
    parts = (data[at : at + size] for at in range(0, len(data), size))
    return [
        (
            time + len(part) / (4 * RATE),
            "/audio",
            create_audio_data(part, time if stamped else None),
        )
        for time, part in zip(times, parts, strict=True)
    ]


def create_rotation(yaw=0.0, pitch=0.0, roll=0.0):
    """A rotation from degrees, or several."""
    angles = np.stack(np.broadcast_arrays(yaw, pitch, roll), axis=-1)
    return Rotation.from_euler("ZYX", angles, degrees=True)


def to_quaternion_fields(rotation):
    return dict(zip("xyzw", rotation.as_quat().tolist(), strict=True))


def create_tf_message(time, *links):
    """A TF message from (parent, child, rotation) or (parent, child, rotation, translation)."""
    transforms = [
        {
            "header": create_header(time, parent),
            "child_frame_id": child,
            "transform": {
                "rotation": to_quaternion_fields(rotation),
                "translation": to_vector_fields(*translation),
            },
        }
        for parent, child, rotation, *translation in links
    ]
    return create_message("tf2_msgs/msg/TFMessage", transforms=transforms)


def to_vector_fields(vector=(0, 0, 0)):
    return dict(zip("xyz", map(float, vector), strict=True))


def create_joint_record(time, **angles):
    fields = {"name": list(angles), "position": np.radians(list(angles.values()))}
    state = create_message("sensor_msgs/msg/JointState", header=create_header(time), **fields)
    return time, "/joint_states", state


def create_odometry_record(time, rotation, variance=0.0, position=(0, 0, 0)):
    pose = {
        "pose": {
            "orientation": to_quaternion_fields(rotation),
            "position": to_vector_fields(position),
        },
        "covariance": [0] * 35 + [variance],
    }
    fields = {"header": create_header(time, "odom"), "child_frame_id": "base", "pose": pose}
    return time, "/odom", create_message("nav_msgs/msg/Odometry", **fields)


def create_pose_record(time, rotation, position=(0, 0, 0), frame=""):
    pose = {"orientation": to_quaternion_fields(rotation), "position": to_vector_fields(position)}
    header = create_header(time, frame)
    return time, "/pose", create_message("geometry_msgs/msg/PoseStamped", header=header, pose=pose)


def create_imu_records(times, sensor, orientation=True, gravity=9.81, frame="imu", **more):
    """What an IMU says whose orientations at evenly spaced `times` are `sensor`."""
    steps = (sensor[:-1].inv() * sensor[1:]).as_rotvec() / (times[1] - times[0])
    rates = (np.vstack([steps[:1], steps]) + np.vstack([steps, steps[-1:]])) / 2
    forces = sensor.inv().apply([0, 0, gravity])
    records = []
    for time, q, rate, force in zip(times.tolist(), sensor.as_quat(), rates, forces, strict=True):
        fields = {"orientation": dict(zip("xyzw", q.tolist(), strict=True))}
        imu = create_message(
            "sensor_msgs/msg/Imu",
            header=create_header(time, frame),
            angular_velocity=dict(zip("xyz", rate.tolist(), strict=True)),
            linear_acceleration=dict(zip("xyz", force.tolist(), strict=True)),
            **(fields if orientation else {"orientation_covariance": UNMEASURED_COVARIANCE}) | more,
        )
        records.append((time, "/imu", imu))
    return records


def merge_records(*streams):
    return sorted((record for stream in streams for record in stream), key=lambda r: r[0])


def push_all(decoder, records):
    return [i for time, topic, m in records for i in decoder.push(topic, m.__msgtype__, m, time)]


def concatenate_samples(inputs):
    return np.concatenate([item.samples for item in inputs if isinstance(item, AudioChunk)])


def concatenate_motion_field(inputs, field="value"):
    return np.concatenate([getattr(item, field) for item in inputs if isinstance(item, Motion)])


def concatenate_position_field(inputs, field="value"):
    return np.concatenate([getattr(item, field) for item in inputs if isinstance(item, Position)])


def save_bag(directory, records, storage="mcap"):
    with write_bag(directory, storage) as bag:
        for time, topic, content in records:
            bag.write(topic, content, time)
    return directory
