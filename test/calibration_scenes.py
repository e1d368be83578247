"""Calibration recordings with injected faults."""

from dataclasses import replace

import numpy as np

from robot_audition.settings.tracker import TrackerSettings
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Talker
from robot_audition.tracking.inputs import AudioChunk
from robot_audition.tracking.tracker import Tracker


def create_calibration_scene(seconds=30, talker_deg=0, swing_deg=60, period_s=4.0, **options):
    def compute_yaw_deg(time):
        moving = np.maximum(time - 1.5, 0)
        return swing_deg * np.sin(2 * np.pi * moving / period_s) * np.minimum(moving / 0.5, 1)

    talker = Talker("A", talker_deg, sway_deg=1, voice=options.pop("voice", None))
    return Scene(seconds, [talker], [("A", 0.3, seconds)], compute_yaw_deg, **options)


def inject_rig_faults(meeting, motion="gyro", order=None, inverted=(), sign=1, late_s=0.0):
    """The meeting's inputs from a rig with these faults."""
    pose = getattr(meeting, motion)()
    audio = meeting.audio[:, list(order)] if order else meeting.audio.copy()
    audio[:, list(inverted)] *= -1
    return [replace(pose, value=sign * pose.value), AudioChunk(audio, meeting.scene.rate, late_s)]


def measure_azimuth_errors_deg(head, azimuths_deg, **options):
    """How far the tracker is off for a lone talker at item azimuth, with the head still."""
    errors = []
    for index, azimuth_deg in enumerate(azimuths_deg):
        talker = Talker("A", azimuth_deg, voice=index % 4)
        tracker = Tracker(TrackerSettings(fixed_head=True), head)
        tracker.push(*simulate(Scene(5, [talker], [("A", 0.3, 5)], **options)).inputs(None))
        _, result = tracker.finish()
        main = max(result.turns, key=lambda turn: turn.end - turn.start).speaker
        (position,) = (item for item in result.places if item.speaker == main)
        errors.append(abs(np.degrees(np.arcsin(np.sin(position.azimuth))) - azimuth_deg))
    return np.array(errors)
