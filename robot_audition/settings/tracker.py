"""Settings of the speaker tracker."""

from dataclasses import dataclass, field

from robot_audition.settings.fields import Settings, declare_setting
from robot_audition.settings.paper import PaperSettings
from robot_audition.settings.stream import StreamSettings

METHODS = ("default", "paper-i", "paper-ii", "paper-iii", "paper-iv")
MAX_SPEAKERS = 24


@dataclass(frozen=True)
class TrackerSettings(Settings):
    method: str = declare_setting("default", "The tracking method.", choices=METHODS)
    particles: int | None = declare_setting(
        None,
        "Number of particles. Default: 3,000, or 40,000 for the paper's methods.",
        within=(10, 1_000_000),
    )
    seed: int = declare_setting(
        0, "Fixes the random draws, and so the result.", within=(0, 2**31 - 1)
    )
    pose_noise_deg: float | None = declare_setting(
        None,
        "Standard deviation of each yaw sample. Default: the pose's covariance, or an estimate.",
        within=(0, 180),
    )
    start_yaw_deg: float = declare_setting(
        0.0, "Where the head points at the start, when no pose says so.", within=(-360, 360)
    )
    fixed_head: bool = declare_setting(False, "The head never turns; any pose is ignored.")
    stream: StreamSettings = field(default_factory=StreamSettings)
    paper: PaperSettings = field(default_factory=PaperSettings)
