"""RViz markers for one frame, as dicts of their fields."""

import math
from functools import cache
from typing import Any

from transforms3d.euler import euler2quat

from robot_audition.io.messages.speaker_poses import (
    Fields,
    compute_position_std,
    create_spherical_point,
)
from robot_audition.io.messages.stamps import to_stamp
from robot_audition.tracking.frame_state import FrameState, replace_nan

# From visualization_msgs/Marker.
ARROW, CUBE, SPHERE, LINE_STRIP, TEXT = 0, 1, 2, 4, 9
DELETE, DELETE_ALL = 2, 3

# Indexed by speaker id, here and in the report.
COLOURS = ("#1f77c4", "#e0701a", "#12966f", "#c2549a", "#8566d6", "#a88a00", "#1ba3bd", "#d1454d")
HEAD_COLOUR, LABEL_COLOUR = "#b8bcc4", "#ffffff"
ACTIVITY_LIFETIME = to_stamp(0.8)  # so that nothing is shown as active after the node has died
ARC_STEPS = 8


def create_point(azimuth: float, distance_m: float, height_m: float = 0.0) -> Fields:
    return {"x": distance_m * math.cos(azimuth), "y": distance_m * math.sin(azimuth), "z": height_m}


@cache
def to_rgba(colour: str, alpha: float = 1.0) -> Fields:
    red, green, blue = bytes.fromhex(colour[1:])
    return {"r": red / 255, "g": green / 255, "b": blue / 255, "a": alpha}


def create_marker(
    header: Fields,
    namespace: str,
    marker_id: int,
    shape: int,
    size: tuple[float, float, float],
    colour: Fields,
    **fields: Any,
) -> Fields:
    scale = {"x": size[0], "y": size[1], "z": size[2]}
    identity = {"header": header, "ns": namespace, "id": marker_id}
    return {**identity, "type": shape, "scale": scale, "color": colour, **fields}


class MarkerEncoder:
    """Draws the head, the speakers and the sounds, and deletes what the last frame drew besides."""

    def __init__(self, default_range_m: float) -> None:
        self._default_range_m = default_range_m
        self._speaker_ids: set[int] | None = None
        self._marker_keys: set[tuple[str, int]] = set()

    def encode_markers(self, frame: FrameState, header: Fields) -> list[Fields]:
        grey, nose = to_rgba(HEAD_COLOUR), [create_point(0, 0), create_point(frame.head_yaw, 0.5)]
        markers = [
            create_marker(header, "head", 0, SPHERE, (0.2, 0.2, 0.2), grey),
            create_marker(header, "head", 1, ARROW, (0.05, 0.12, 0.14), grey, points=nose),
            *self._draw_sounds(frame, header),
        ]
        for index in range(len(frame.speakers)):
            markers += self._draw_speaker(frame, index, header)

        speaker_ids = {speaker.id for speaker in frame.speakers}
        marker_keys = {(marker["ns"], marker["id"]) for marker in markers}
        # At the start, RViz may still show the markers of an earlier run.
        if self._speaker_ids is None or self._speaker_ids - speaker_ids:
            deletions = [{"header": header, "action": DELETE_ALL}]
        else:
            deletions = [
                {"header": header, "ns": namespace, "id": marker_id, "action": DELETE}
                for namespace, marker_id in sorted(self._marker_keys - marker_keys)
            ]
        self._speaker_ids, self._marker_keys = speaker_ids, marker_keys
        return deletions + markers

    def _draw_sounds(self, frame: FrameState, header: Fields) -> list[Fields]:
        directions = zip(frame.sound_azimuth, frame.sound_elevation, strict=True)
        return [
            create_marker(
                header,
                "sound_event",
                index,
                CUBE,
                (0.2, 0.2, 0.2),
                to_rgba(HEAD_COLOUR, 0.8),
                pose={"position": create_spherical_point(*direction, self._default_range_m)},
                lifetime=ACTIVITY_LIFETIME,
            )
            for index, direction in enumerate(directions)
            if not math.isnan(direction[0])
        ]

    def _draw_speaker(self, frame: FrameState, index: int, header: Fields) -> list[Fields]:
        speaker, azimuth = frame.speakers[index], frame.azimuth[index]
        elevation = replace_nan(frame.elevation[index], 0.0)
        range_m = replace_nan(frame.range[index], self._default_range_m)
        colour = COLOURS[speaker.id % len(COLOURS)]
        opaque = to_rgba(colour)
        pose = {"position": create_spherical_point(azimuth, elevation, range_m)}
        markers = []

        def add_marker(namespace: str, shape: int, size: Any, rgba: Fields, **fields: Any) -> None:
            markers.append(
                create_marker(header, namespace, speaker.id, shape, size, rgba, **fields)
            )

        add_marker("speaker", SPHERE, (0.22,) * 3, opaque, pose=pose)
        label = speaker.name + ("?" if frame.ambiguous[index] else "")
        label_point = create_spherical_point(azimuth, elevation, range_m + 0.7)
        label_pose = {"position": label_point | {"z": pose["position"]["z"] + 0.15}}
        white = to_rgba(LABEL_COLOUR)
        add_marker("label", TEXT, (0.0, 0.0, 0.18), white, pose=label_pose, text=label)
        if math.isnan(frame.range[index]):
            # Two standard deviations each way, outside the sphere that would hide it.
            half_width = min(2 * frame.azimuth_std[index], math.pi)
            offsets = (half_width * (2 * step / ARC_STEPS - 1) for step in range(ARC_STEPS + 1))
            arc = [create_spherical_point(azimuth + o, elevation, range_m + 0.27) for o in offsets]
            add_marker("uncertainty", LINE_STRIP, (0.05, 0.0, 0.0), opaque, points=arc)
        else:
            # RViz rejects a zero scale.
            size = [max(4 * std, 0.01) for std in compute_position_std(frame, index, range_m)]
            rotation = dict(zip("wxyz", euler2quat(0, -elevation, azimuth).tolist(), strict=True))
            ellipsoid_pose = pose | {"orientation": rotation}
            add_marker("covariance", SPHERE, size, to_rgba(colour, 0.3), pose=ellipsoid_pose)
        if frame.speaking[index] > 0.5 or index == frame.active:
            ray = [create_spherical_point(azimuth, elevation, k * range_m) for k in (0.8, 0.4)]
            halo = to_rgba(colour, 0.6)
            add_marker("speaking", SPHERE, (0.44,) * 3, halo, pose=pose, lifetime=ACTIVITY_LIFETIME)
            size = [0.06, 0.16, 0.18]
            add_marker("sound", ARROW, size, opaque, points=ray, lifetime=ACTIVITY_LIFETIME)
        return markers
