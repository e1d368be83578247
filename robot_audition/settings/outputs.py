"""Settings of the messages that the tracker's results become, live or in a bag."""

import re
from dataclasses import dataclass

from robot_audition.errors import InputError
from robot_audition.settings.fields import Settings, declare_setting


@dataclass(frozen=True)
class OutputSettings(Settings):
    speakers_rate_hz: float = declare_setting(100.0, "The rate of `speakers`.", within=(1, 100))
    targets_rate_hz: float = declare_setting(
        20.0, "The rate of `speaker_poses`, `look_at`, TF and the ROS4HRI topics.", within=(1, 100)
    )
    markers_rate_hz: float = declare_setting(10.0, "The rate of `markers`.", within=(2, 100))
    distance_m: float = declare_setting(
        1.5, "The range that is published for a source whose range is unknown.", within=(0.1, 20)
    )
    look_after_s: float = declare_setting(
        0.8, "The speech duration that attracts `look_at`. A cough is shorter.", within=(0.01, 10)
    )
    look_deadband_deg: float = declare_setting(
        4.0, "How far a talker must move before `look_at` follows.", within=(0, 90)
    )
    look_prefers_facing: bool = declare_setting(
        False, "`look_at` prefers talkers who face the robot."
    )
    look_at_sounds: bool = declare_setting(
        False, "`look_at` follows sounds that are not speech while nobody talks."
    )
    frame_prefix: str | None = declare_setting(
        None, "The prefix of the room frame and the voice ids. Default: made from the namespace."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.frame_prefix and not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*_?", self.frame_prefix):
            raise InputError(
                f"frame_prefix={self.frame_prefix!r} is not valid in a topic name: expected a "
                "letter followed by letters, digits and single underscores"
            )
