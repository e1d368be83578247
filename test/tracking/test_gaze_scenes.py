"""The gaze target behind the default tracker, on simulated scenes."""

import numpy as np
import pytest

from robot_audition.settings.outputs import OutputSettings
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Sound, Talker
from robot_audition.tracking.frame_state import iter_frame_states
from robot_audition.tracking.gaze_target import GazeTargetSelector
from robot_audition.tracking.tracker import Tracker


def compute_gaze_deg(scene):
    """The gaze azimuth in each 10 ms frame, NaN before the first target."""
    selector, gaze = GazeTargetSelector(OutputSettings()), []
    for states in Tracker().push(*simulate(scene).inputs()).states:
        for frame in iter_frame_states(states):
            selector.step(frame)
            gaze.append(np.nan if selector.azimuth is None else selector.azimuth)
    return np.degrees(gaze)


@pytest.mark.parametrize(("voice", "azimuth_deg"), [(0, 35), (1, 5), (2, 55)])
def test_visitor_is_target_within_one_second_over_quieter_television(voice, azimuth_deg):
    turns = [("visitor", 5, 9), ("visitor", 14, 18)]
    television = Sound("television", 0.3, 19, azimuth_deg=-45, distance_m=1.5, level_db=-10)
    scene = Scene(19, [Talker("visitor", azimuth_deg, voice=voice)], turns, sounds=[television])
    gaze_deg = compute_gaze_deg(scene)
    for _, start, end in turns:
        np.testing.assert_allclose(gaze_deg[100 * (start + 1) : 100 * end], azimuth_deg, atol=6)


@pytest.mark.parametrize("is_known", [False, True], ids=["new speaker", "known speaker"])
def test_speech_shorter_than_look_after_s_does_not_move_gaze(is_known):
    turns = [("B", 0.4, 2.5)] * is_known + [("A", 3, 6)]
    turns += [("B", start, start + 0.4) for start in (8, 10, 12)]
    gaze_deg = compute_gaze_deg(Scene(14, [Talker("A", 30), Talker("B", -40)], turns))
    np.testing.assert_allclose(gaze_deg[500:], 30, atol=6)


@pytest.mark.parametrize("kind", ["clap", "phone", "music"])
def test_sound_does_not_move_gaze(kind):
    sounds = [Sound(kind, 5, 9, azimuth_deg=-40)]
    gaze_deg = compute_gaze_deg(Scene(10, [Talker("A", 30)], [("A", 0.4, 3.5)], sounds=sounds))
    np.testing.assert_allclose(gaze_deg[200:], 30, atol=6)
