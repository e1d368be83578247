"""Run the consistency check as `track` does, with a method that tracks nothing."""

from dataclasses import replace

import numpy as np
from method_spy import create_spy_tracker, split_into_chunks

from robot_audition.io.microphone_file import load_microphones
from robot_audition.microphones import Microphones
from robot_audition.tracking.consistency.rerun import run_with_corrections

HEAD = Microphones()
SQUARE = replace(load_microphones("respeaker"), channels=None)


def check_recording(audio, microphones, *motion, seats=None, settings=None, rate=16000):
    """Return the last attempt's `CheckedRig`, and the messages of all problems by code."""

    def run_attempt(rig):
        tracker, _ = create_spy_tracker(settings, rig.microphones, seats, correction=rig.correction)
        tracker.push(*motion)
        for chunk in split_into_chunks(np.asarray(audio, np.float32), 5 * rate, rate):
            tracker.push(chunk)
            rig.verify(tracker)
        tracker.finish()
        rig.verify(tracker)
        return rig, {each.code: each.message for each in rig.problems + tracker.problems_seen()}

    return run_with_corrections(run_attempt, microphones)


def stream_live(audio, microphones, *motion, **options):
    """Push everything without finishing, as a node does. Return the tracker and its MethodSpy."""
    tracker, passes = create_spy_tracker(None, microphones, **options)
    tracker.push(*motion, *split_into_chunks(np.asarray(audio, np.float32), 16000))
    return tracker, passes[0]


def get_codes(problems):
    return [problem.code for problem in problems]
