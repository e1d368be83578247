"""Settings for synchronising and checking the tracker's inputs."""

from dataclasses import dataclass

from robot_audition.settings.fields import Settings, declare_setting


@dataclass(frozen=True)
class StreamSettings(Settings):
    pose_wait_s: float = declare_setting(
        0.25, "How long audio waits for a late pose.", within=(0, 5)
    )
    audio_offset_s: float | None = declare_setting(
        None,
        "How late the audio's stamps are against the pose's. Default: the calibration's, or 0.",
        within=(-5, 5),
    )
    playback_channel: int | None = declare_setting(
        None,
        "The audio channel that loops back the loudspeaker's signal, for echo cancellation.",
        within=(0, 127),
    )
    robot_speaking_timeout_s: float = declare_setting(
        30.0,
        "How long `robot_speaking` stays true unless it is sent again.",
        within=(0.1, 86_400),
    )
    check_consistency: bool = declare_setting(
        True,
        "Check the audio against the pose, the geometry and the seats. Channel health is always "
        "checked.",
    )
