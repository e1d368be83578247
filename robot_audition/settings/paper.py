"""Settings of Christensen and Barker's four systems, with the paper's values as defaults."""

from dataclasses import dataclass

from robot_audition.errors import InputError
from robot_audition.settings.fields import Settings, declare_setting


@dataclass(frozen=True)
class PaperSettings(Settings):
    channels: int = declare_setting(64, "Number of gammatone filters.", within=(8, 256))
    lowest_hz: float = declare_setting(50.0, "Centre of the lowest filter.", within=(20, 2000))
    highest_hz: float = declare_setting(8000.0, "Centre of the highest filter.", within=(500, 8000))
    longest_period_s: float = declare_setting(0.015, "Longest pitch period.", within=(0.004, 0.03))
    peaks: int = declare_setting(
        3, "Cross-correlogram peaks observed in each frame.", within=(1, 10)
    )
    head_step_deg: float = declare_setting(
        1.0, "The head's random walk in each frame.", within=(0, 45)
    )
    seat_spread_deg: float = declare_setting(
        2.0, "Standard deviation of a speaker about their seat.", within=(0, 45)
    )
    stay: float = declare_setting(
        0.995,
        "Probability that the speaker stays the same for a frame, other than as below.",
        within=(0, 1),
    )
    stay_in_pitch_track: float = declare_setting(
        0.998, "That probability inside a pitch track, in systems ii and iv.", within=(0, 1)
    )
    peak_spread_deg: float = declare_setting(
        6.0,
        "Standard deviation of the true peak about the speaker. The paper gives no value.",
        within=(0.5, 90),
    )
    all_clutter: float = declare_setting(
        0.8,
        "Probability that none of a frame's peaks is true. The paper gives no value.",
        within=(0.001, 0.999),
    )
    start_spread_deg: float = declare_setting(
        30.0,
        "Standard deviation of the head about its start, with no pose. The paper gives no value.",
        within=(0, 180),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lowest_hz >= self.highest_hz:
            raise InputError(
                f"lowest_hz={self.lowest_hz:g} is out of range: "
                f"expected a value under highest_hz={self.highest_hz:g}"
            )
