"""Convert poses whose frames are not x forward and z up (REP-103), such as a camera's."""

import math

from robot_audition.io.messages.pose.tf_tree import TfTree
from robot_audition.io.rotations import (
    IDENTITY,
    Quaternion,
    Transform,
    Vector,
    invert_quaternion,
    multiply_quaternions,
    rotate_vector,
)

AXES: dict[str, Vector] = {
    "z": (0, 0, 1),
    "-z": (0, 0, -1),
    "y": (0, 1, 0),
    "-y": (0, -1, 0),
    "x": (1, 0, 0),
    "-x": (-1, 0, 0),
}
UP = AXES["z"]
_SQRT_HALF = math.sqrt(0.5)
# An upright frame's orientation in a frame, by the axis of that frame that points up.
UPRIGHT_ROTATIONS: dict[str, Quaternion] = {
    "z": IDENTITY,
    "-z": (1.0, 0.0, 0.0, 0.0),
    "y": (-_SQRT_HALF, 0.0, 0.0, _SQRT_HALF),
    "-y": (_SQRT_HALF, 0.0, 0.0, _SQRT_HALF),
    "x": (0.0, _SQRT_HALF, 0.0, _SQRT_HALF),
    "-x": (0.0, -_SQRT_HALF, 0.0, _SQRT_HALF),
}
OPTICAL_ROTATION: Quaternion = (0.5, -0.5, 0.5, 0.5)  # z forward, x right, y down
QUARTER_TURN: Quaternion = (0.0, 0.0, _SQRT_HALF, _SQRT_HALF)
MIN_VERTICAL_X = math.cos(math.radians(10))  # less may be a head that looks steeply down


def find_nearest_axis(vector: Vector) -> str:
    return max(AXES, key=lambda name: math.sumprod(AXES[name], vector))


def find_world_rotation(world_up: Vector) -> Quaternion:
    """Return the orientation of a world frame whose vertical is `world_up` in a z-up one."""
    axis = find_nearest_axis(world_up)
    return IDENTITY if axis == "z" else invert_quaternion(UPRIGHT_ROTATIONS[axis])


def find_head_rotation(
    frame: str, up: Vector | None, tree: TfTree, fixed_frame: str, time: float
) -> Quaternion:
    """Return the upright head's orientation in `frame`, where `up` is the measured vertical.

    A neck does not roll by 45 degrees, so such a frame has other axes. An upside-down frame is
    kept, since arrays are mounted that way.
    """
    if "optical" in frame:
        return OPTICAL_ROTATION
    ancestors = tree.list_ancestors(frame)[1:]
    if fixed_frame in ancestors:
        ancestors = ancestors[: ancestors.index(fixed_frame)]
    chains = {name: chain for name in ancestors if (chain := tree.find_chain(frame, name))}
    if base := next((name for name in reversed(chains) if "base" in name), None):
        up = rotate_vector(chains[base].compute_rotation(time), UP)  # also if the robot lies down
    if up is None or (axis := find_nearest_axis(up)).endswith("z"):
        return IDENTITY
    if axis.endswith("x") and not (chains and abs(up[0]) > MIN_VERTICAL_X * math.hypot(*up)):
        return IDENTITY
    rotation = UPRIGHT_ROTATIONS[axis]
    for chain in chains.values():
        ancestor = chain.compute_rotation(time)
        if not chain.moving and find_nearest_axis(rotate_vector(ancestor, UP)) == axis:
            # A rigidly attached upright link shows which axis is forward.
            candidates = [rotation]
            for _ in range(3):
                candidates.append(multiply_quaternions(candidates[-1], QUARTER_TURN))
            return max(candidates, key=lambda candidate: abs(math.sumprod(candidate, ancestor)))
    return rotation


class FrameAxes:
    """The fixed rotations of one pose source's world and body frames, found at its first sample."""

    def __init__(self, up_axis: str, tree: TfTree, fixed_frame: str) -> None:
        self.frame: str | None = None  # for which the rotations were found
        self.head_rotation = self._world_rotation = IDENTITY
        self._up_axis, self._tree, self._fixed_frame = up_axis, tree, fixed_frame

    def convert_pose(self, frame: str, pose: Transform, time: float) -> Transform:
        """Return the upright head's pose in a z-up world, given the `pose` of `frame`."""
        rotation, translation = pose
        if frame != self.frame:
            self._set_frame(frame, rotation, time)
        if self.head_rotation is not IDENTITY:
            rotation = multiply_quaternions(rotation, self.head_rotation)
        if (world := self._world_rotation) is not IDENTITY:
            return multiply_quaternions(world, rotation), rotate_vector(world, translation)
        return rotation, translation

    def infer_head_rotation(self, frame: str, up: Vector | None, time: float) -> None:
        """Set `head_rotation` from the vertical `up` in `frame`, unless `up_axis` forbids it."""
        self.frame = frame
        if self._up_axis != "z":
            self.head_rotation = find_head_rotation(frame, up, self._tree, self._fixed_frame, time)

    def _set_frame(self, frame: str, rotation: Quaternion, time: float) -> None:
        if self._up_axis == "auto":
            self.infer_head_rotation(frame, rotate_vector(invert_quaternion(rotation), UP), time)
            return
        self.frame = frame
        is_optical = "optical" in frame and self._up_axis == "-y"
        self.head_rotation = OPTICAL_ROTATION if is_optical else UPRIGHT_ROTATIONS[self._up_axis]
        if self._up_axis != "z":
            self._world_rotation = find_world_rotation(rotate_vector(rotation, AXES[self._up_axis]))
