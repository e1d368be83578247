"""A TF tree. Duck-typed, so the node and the bag reader share it."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field

from robot_audition.errors import InputError
from robot_audition.io.rotations import (
    IDENTITY,
    ORIGIN,
    Quaternion,
    Transform,
    Vector,
    compose_transforms,
    interpolate_quaternions,
    invert_transform,
)
from robot_audition.tracking.stream.audio_clock import JUMP_BACK_S

MAX_FRAMES = 2_000  # a humanoid with hands has about 200
MAX_DEPTH = 100
HISTORY_S = 10.0  # as in tf2
MAX_HISTORY = 20_000  # samples of one link


@dataclass(eq=False)
class Link:
    """The pose of the frame `child` in `parent` over time."""

    parent: str
    child: str
    is_static: bool
    times: list[float] = field(default_factory=list)
    transforms: list[Transform] = field(default_factory=list)

    def add_sample(self, time: float, transform: Transform) -> None:
        times = self.times
        index = bisect_left(times, time)
        stop = index + (index < len(times) and times[index] == time)
        times[index:stop], self.transforms[index:stop] = [time], [transform]
        # Trimming seldom, and by half, keeps the amortised cost of a sample constant.
        if len(times) > MAX_HISTORY or times[0] < times[-1] - 2 * HISTORY_S:
            expired_count = bisect_left(times, times[-1] - HISTORY_S) - 1
            expired_count = max(expired_count, len(times) - MAX_HISTORY // 2)
            del times[:expired_count], self.transforms[:expired_count]

    def interpolate_transform(self, time: float) -> Transform:
        """Return the transform at `time`, or the nearest one outside the history."""
        index = bisect_right(self.times, time)
        if index in (0, len(self.times)) or self.times[index - 1] == time:
            return self.transforms[max(index - 1, 0)]
        start, end = self.times[index - 1 : index + 1]
        before, after = self.transforms[index - 1 : index + 1]
        fraction = (time - start) / (end - start)
        x, y, z = (a + fraction * (b - a) for a, b in zip(before[1], after[1], strict=True))
        return interpolate_quaternions(before[0], after[0], fraction), (x, y, z)


class Chain:
    """The links between two frames: `up` to their common ancestor, and `down` from it."""

    def __init__(self, up: list[Link], down: list[Link]) -> None:
        self.moving = [link for link in up + down if not link.is_static]
        # Static links are composed once, since a chain is read hundreds of times a second.
        self._steps: list[tuple[Link | Transform, bool]] = []
        for link, is_up in [(link, True) for link in up] + [(link, False) for link in down]:
            if not link.is_static:
                self._steps.append((link, is_up))
                continue
            transform = invert_transform(link.transforms[0]) if is_up else link.transforms[0]
            if self._steps and not isinstance(previous := self._steps[-1][0], Link):
                self._steps[-1] = compose_transforms(previous, transform), False
            else:
                self._steps.append((transform, False))

    def compute_transform(self, time: float) -> Transform:
        """Return the second frame's pose in the first."""
        total = None
        for step, is_up in self._steps:
            transform = step.interpolate_transform(time) if isinstance(step, Link) else step
            transform = invert_transform(transform) if is_up else transform
            total = transform if total is None else compose_transforms(total, transform)
        return total or (IDENTITY, ORIGIN)

    def compute_rotation(self, time: float) -> Quaternion:
        return self.compute_transform(time)[0]

    def get_times_after(self, time: float) -> list[float]:
        """Return the links' sample times after `time`, within the span that all links cover."""
        if not self.moving:
            return []
        first = max(link.times[0] for link in self.moving)
        last = min(link.times[-1] for link in self.moving)
        times = {t for link in self.moving for t in _slice_times(link.times, time, last)}
        return sorted(t for t in times if t >= first)


def _slice_times(times: list[float], after: float, last: float) -> list[float]:
    return times[bisect_right(times, after) : bisect_right(times, last)]


class TfTree:
    def __init__(self) -> None:
        self.jump_count = 0  # how often time has jumped back
        self._links: dict[str, Link] = {}  # by child
        self._chains: dict[tuple[str, str], Chain | None] = {}
        self._frames: set[str] | None = None

    def add_transform(
        self,
        parent: str,
        child: str,
        time: float,
        rotation: Quaternion,
        is_static: bool = False,
        translation: Vector = ORIGIN,
    ) -> None:
        parent, child = parent.lstrip("/"), child.lstrip("/")
        link = self._links.get(child)
        if link and not link.is_static and not is_static and time < link.times[-1] - JUMP_BACK_S:
            self.clear_dynamic_links()
            link = None
        if not link or link.parent != parent or link.is_static or is_static:
            self._validate_link(parent, child)
            link = self._links[child] = Link(parent, child, is_static)
            self._clear_cache()
        link.add_sample(time, (rotation, translation))

    def clear_dynamic_links(self) -> None:
        """Drop all but the static links, which are not sent again when time jumps back."""
        self._links = {child: link for child, link in self._links.items() if link.is_static}
        self.jump_count += 1
        self._clear_cache()

    @property
    def frames(self) -> set[str]:
        if self._frames is None:
            self._frames = {*self._links, *(link.parent for link in self._links.values())}
        return self._frames

    def find_chain(self, first: str, second: str) -> Chain | None:
        """Return the links from one frame to another, or None if they are not connected."""
        if (first, second) not in self._chains:
            if len(self._chains) > MAX_FRAMES:
                self._chains.clear()
            up, down = self.list_ancestors(first), self.list_ancestors(second)
            common = next((frame for frame in up if frame in down), None)
            self._chains[first, second] = (
                None
                if common is None
                else Chain(
                    [self._links[frame] for frame in up[: up.index(common)]],
                    [self._links[frame] for frame in reversed(down[: down.index(common)])],
                )
            )
        return self._chains[first, second]

    def list_ancestors(self, frame: str) -> list[str]:
        """Return `frame`, its parent, and so on up to the root."""
        frames = [frame.lstrip("/")]
        while link := self._links.get(frames[-1]):
            frames.append(link.parent)
        return frames

    def _clear_cache(self) -> None:
        self._chains.clear()
        self._frames = None

    def _validate_link(self, parent: str, child: str) -> None:
        if not parent or not child:
            raise InputError("A transform has an empty frame id: name both of its frames")
        if child in (ancestors := self.list_ancestors(parent)):
            raise InputError(
                f"The transform from {parent[:60]!r} to {child[:60]!r} makes a loop in TF: "
                "give each frame one parent, and publish no link in both directions"
            )
        is_full = child not in self._links and len(self._links) >= MAX_FRAMES
        if len(ancestors) > MAX_DEPTH or is_full:
            raise InputError(
                f"TF has over {MAX_FRAMES} frames or is over {MAX_DEPTH} deep: look for a "
                "publisher that keeps generating frame names"
            )
