"""Settings for turning ROS messages, live or from a bag, into the tracker's input."""

from dataclasses import dataclass

from robot_audition.settings.fields import Settings, declare_setting

POSE_SOURCES = ("auto", "imu", "gyro", "tf", "joint", "pose", "odometry", "none")


@dataclass(frozen=True)
class InputDecoderSettings(Settings):
    pose_source: str = declare_setting(
        "auto",
        "Where the head's pose comes from. `gyro` ignores an IMU's orientation; `auto` takes the "
        "first of TF, IMU, pose, odometry and neck joint that shows the head's rotation.",
        choices=POSE_SOURCES,
    )
    position_source: str = declare_setting(
        "auto",
        "Where the head's position comes from. `auto` takes the pose's source if that has a "
        "position, else TF, else odometry.",
        choices=("auto", "tf", "odometry", "none"),
    )
    up_axis: str = declare_setting(
        "auto",
        "The axis of the pose's sensor or frame that points up. `auto` uses TF or gravity, else z.",
        choices=("auto", "x", "-x", "y", "-y", "z", "-z"),
    )
    align_clocks: bool = declare_setting(
        True, "Move a pose that is stamped on another clock to the audio's, by the arrival times."
    )
    fixed_frame: str = declare_setting(
        "odom", "The room's TF frame. It must not jump, as `map` does."
    )
    head_frame: str | None = declare_setting(
        None, "The head's TF frame, x forward and z up. Default: the audio's frame, or `head`."
    )
    neck_joint: str | None = declare_setting(
        None, "The joint that turns the head left. Default: the one named like `head_yaw`."
    )
    neck_pitch_joint: str | None = declare_setting(
        None, "The joint that tips the head down. Default: the one named like `head_pitch`."
    )
    audio_rate: int | None = declare_setting(
        None, "Sample rate of `AudioData`, where no `AudioInfo` gives it.", within=(4_000, 384_000)
    )
    audio_channels: int | None = declare_setting(
        None, "Channels of `AudioData`, where no `AudioInfo` gives them.", within=(1, 64)
    )
    audio_format: str | None = declare_setting(
        None, "Sample format of `AudioData`, where no `AudioInfo` gives it. Default: S16LE."
    )
    playback_rate: int | None = declare_setting(
        None,
        "Sample rate of mono S16LE `AudioData` on `playback`, where no `AudioInfo` gives it.",
        within=(8_000, 192_000),
    )


@dataclass(frozen=True)
class BagSettings(InputDecoderSettings):
    audio_topic: str | None = declare_setting(None, "The bag's audio topic. Default: the only one.")
    pose_topic: str | None = declare_setting(
        None, "The bag's head pose topic. Default: found by type."
    )
    pose_columns: str | None = declare_setting(
        None,
        "Columns and units that the header of --pose does not settle, as in "
        "`time[ms]=stamp,gyro_z[deg/s]=-wy`.",
    )
    robot_speaking_topic: str | None = declare_setting(
        None, "The bag's `Bool` topic for the robot's own speech. Default: `robot_speaking`."
    )
    odometry_topic: str | None = declare_setting(
        None, "The bag's `Odometry` topic for the position. Default: the only one, or `odom`."
    )
    playback_topic: str | None = declare_setting(
        None, "The bag's audio topic that was sent to the loudspeaker. Default: `playback`."
    )
