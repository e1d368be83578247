"""Find the pose sources that stay still while another one shows the head rotating."""

import math
from collections import Counter, deque
from dataclasses import dataclass, field

from robot_audition.io.messages.pose.samples import MotionSample

WINDOW_S = 1.0
MIN_ROTATION_RAD = math.radians(10)  # in one window; more than a gyro's bias
MAX_STILL_RAD = math.radians(1)  # in that window and both neighbours, which allows for latency
MAX_ROTATION_RAD = math.radians(720)  # in one window; a source beyond it has a wrong unit
IMPLAUSIBLE_MISS_COUNT = 10
AGREEMENT_RATIO = 0.3  # two sources show the same rotation if they differ by less
MAX_PERIOD_S = 0.5  # of a gyro's samples; a longer gap is not integrated


@dataclass
class _Source:
    previous: MotionSample
    angle: float = 0.0  # unwrapped
    # The lowest and the highest angle in each of the last three windows; None without samples.
    ranges: deque[tuple[float, float] | None] = field(default_factory=lambda: deque([None] * 3, 3))


class RotationMonitor:
    def __init__(self) -> None:
        self.miss_counts: Counter[str] = Counter()  # by source: the rotations that it did not show
        self.rotation_count = 0  # windows with a rotation in which sources were compared
        self._sources: dict[str, _Source] = {}
        self._follows_neck: set[str] = set()  # sources that have shown a rotation of the joint
        self._window_start = -math.inf

    @property
    def source_count(self) -> int:
        return len(self._sources)

    def add_sample(self, name: str, sample: MotionSample, arrival: float) -> None:
        if not 0 <= arrival - self._window_start < WINDOW_S:
            self._close_window()
            self._window_start = arrival
        source = self._sources.get(name) or self._sources.setdefault(name, _Source(sample))
        previous, source.previous = source.previous, sample
        if sample.kind == "gyro":
            period = sample.time - previous.time
            source.angle += sample.value * period * (0 < period < MAX_PERIOD_S)
        elif sample.kind == previous.kind:
            source.angle += math.remainder(sample.value - previous.value, math.tau)
        low, high = source.ranges[-1] or (source.angle, source.angle)
        source.ranges[-1] = min(low, source.angle), max(high, source.angle)

    def _close_window(self) -> None:
        rotations, still_names = {}, []
        for name, source in self._sources.items():
            ranges = [bounds for bounds in source.ranges if bounds]
            source.ranges.append(None)
            if len(ranges) < 3:
                continue
            lows, highs = zip(*ranges, strict=True)
            if highs[1] - lows[1] > MAX_ROTATION_RAD:
                self.miss_counts[name] += IMPLAUSIBLE_MISS_COUNT
                continue
            rotations[name] = highs[1] - lows[1]
            if max(highs) - min(lows) < MAX_STILL_RAD:
                still_names.append(name)
        rotating_names = {name for name, angle in rotations.items() if angle > MIN_ROTATION_RAD}
        if len(rotations) < 2 or not rotating_names:
            return
        self.rotation_count += 1
        if "joint" in rotating_names:
            self._follows_neck |= {
                name
                for name in rotating_names
                if math.isclose(rotations[name], rotations["joint"], rel_tol=AGREEMENT_RATIO)
            }
            # A neck that counter-rotates on a turning base leaves the head still, so that is no
            # miss for a source that has followed the neck before.
            still_names = [name for name in still_names if name not in self._follows_neck]
        self.miss_counts.update(still_names)
