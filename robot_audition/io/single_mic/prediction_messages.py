"""A single-microphone prediction as the fields of a `TalkerPose` and of markers."""

import math

from robot_audition.geometry import wrap_angle
from robot_audition.io.messages.markers import (
    ARROW,
    COLOURS,
    HEAD_COLOUR,
    LABEL_COLOUR,
    SPHERE,
    TEXT,
    Fields,
    create_marker,
    create_point,
    to_rgba,
)
from robot_audition.io.messages.stamps import create_header, to_stamp
from robot_audition.single_mic.listener import TimedPrediction

LIFETIME_S = 5.0
ARROW_M = 0.7


def _to_radians(degrees: float | None) -> float:
    return math.nan if degrees is None else wrap_angle(math.radians(degrees))


def encode_talker_pose(timed: TimedPrediction, frame: str) -> Fields:
    prediction, pose = timed.prediction, timed.prediction.pose
    positions, orientations = (
        prediction.position_probabilities,
        prediction.orientation_probabilities,
    )
    orientation_deg, facing = pose.orientation_deg, prediction.facing_probability
    return {
        "header": create_header(timed.end, frame),
        "start": to_stamp(timed.start),
        "position": pose.position.name,
        "position_angle": _to_radians(pose.position.azimuth_deg),
        "position_probability": positions[pose.position],
        "known": prediction.known,
        "orientation": "" if orientation_deg is None else f"{orientation_deg:g}",
        "orientation_angle": _to_radians(orientation_deg),
        "orientation_probability": math.nan
        if orientation_deg is None
        else orientations[orientation_deg],
        "orientation_estimate": _to_radians(prediction.orientation_estimate_deg),
        "facing_probability": math.nan if facing is None else facing,
        "confidence": prediction.confidence,
        "positions": [position.name for position in positions],
        "position_probabilities": list(positions.values()),
        "orientations": [f"{degrees:g}" for degrees in orientations],
        "orientation_probabilities": list(orientations.values()),
    }


def encode_talker_markers(timed: TimedPrediction, frame: str, distance_m: float) -> Fields:
    """A sphere at each trained position, and an arrow for the talker's orientation.

    A position that has only a name is drawn at an arbitrary point of a ring.
    """
    prediction, header, markers = timed.prediction, create_header(timed.end, frame), []
    positions, lifetime = list(prediction.position_probabilities), to_stamp(LIFETIME_S)
    for index, position in enumerate(positions):
        azimuth_deg = (
            360 * index / len(positions) if position.azimuth_deg is None else position.azimuth_deg
        )
        azimuth, radius_m = math.radians(azimuth_deg), position.distance_m or distance_m
        point, label_pose = (
            create_point(azimuth, radius_m),
            {"position": create_point(azimuth, radius_m + 0.45, 0.2)},
        )
        grey, white, marker_pose = to_rgba(HEAD_COLOUR), to_rgba(LABEL_COLOUR), {"position": point}
        is_talker = position == prediction.pose.position
        text = position.name + "?" * (is_talker and not prediction.known)
        markers += [
            create_marker(header, "place", index, SPHERE, (0.15,) * 3, grey, pose=marker_pose),
            create_marker(
                header,
                "place_name",
                index,
                TEXT,
                (0.0, 0.0, 0.16),
                white,
                pose=label_pose,
                text=text,
            ),
        ]
        if not is_talker:
            continue
        colour = to_rgba(COLOURS[1]) if prediction.known else to_rgba(HEAD_COLOUR, 0.5)
        markers.append(
            create_marker(
                header, "talker", 0, SPHERE, (0.3,) * 3, colour, pose=marker_pose, lifetime=lifetime
            )
        )
        if prediction.orientation_estimate_deg is not None:
            step = create_point(
                azimuth + math.pi + math.radians(prediction.orientation_estimate_deg), ARROW_M
            )
            line, size = (
                [point, {axis: point[axis] + step[axis] for axis in "xyz"}],
                (0.06, 0.16, 0.18),
            )
            markers.append(
                create_marker(
                    header, "facing", 0, ARROW, size, colour, points=line, lifetime=lifetime
                )
            )
    return {"markers": markers}
