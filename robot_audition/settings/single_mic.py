"""Settings for listening live with a single-microphone model."""

from dataclasses import dataclass

from robot_audition.settings.fields import Settings, declare_setting


@dataclass(frozen=True)
class SingleMicSettings(Settings):
    model: str | None = declare_setting(None, "A model file from `single-mic train` or `enroll`.")
    channel: int | None = declare_setting(
        None, "Which audio channel to use, from 0. Default: as in training.", within=(0, 63)
    )
    longest_utterance_s: float = declare_setting(
        3.6, "Unbroken speech is answered this often.", within=(0.5, 60)
    )
    enrolled_yaw_deg: float | None = declare_setting(
        None,
        "The head's yaw at enrolment. Default: its yaw when the node starts.",
        within=(-360, 360),
    )
    enrolled_pitch_deg: float | None = declare_setting(
        None,
        "The head's pitch at enrolment. Default: its pitch when the node starts.",
        within=(-90, 90),
    )
    head_tolerance_deg: float = declare_setting(
        10.0, "Answers are withheld while the head is further from that pose.", within=(0.1, 360)
    )
    marker_distance_m: float = declare_setting(
        1.5, "How far out a place is drawn, if the model has no distance.", within=(0.1, 30)
    )
