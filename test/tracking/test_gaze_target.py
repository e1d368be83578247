import math

import numpy as np
import pytest

from robot_audition.settings.outputs import OutputSettings
from robot_audition.tracking.frame_state import FrameState
from robot_audition.tracking.gaze_target import GazeTargetSelector
from robot_audition.tracking.outputs import NO_ONE, Speaker

SEATS = {4: 0.8, 7: -0.5}


def create_selector(**settings):
    return GazeTargetSelector(OutputSettings(**settings))


def run_selector(script, seats=SEATS, selector=None, **fields):
    """The gaze azimuth in each frame.

    `script` has (seconds, the ids that speak or their levels in dB by id). `fields` go into
    every `FrameState`.
    """
    selector, gaze = selector or create_selector(), []
    unknown = dict.fromkeys(FrameState._fields, [math.nan] * len(seats))
    speakers = tuple(Speaker(speaker_id, "") for speaker_id in seats)
    for duration_s, talkers in script:
        levels = talkers if isinstance(talkers, dict) else {}
        frame = FrameState(**unknown | {"ambiguous": [False] * len(seats)})._replace(
            speakers=speakers,
            active=NO_ONE,
            azimuth=[*seats.values()],
            speaking=[float(speaker_id in talkers) for speaker_id in seats],
            level_db=[levels.get(speaker_id, math.nan) for speaker_id in seats],
            **fields,
        )
        for _ in range(round(duration_s * 100)):
            selector.step(frame)
            gaze.append(selector.azimuth)
    return gaze


def test_no_target_before_minimum_speech_duration():
    gaze = run_selector([(1, ()), (2, (4,))])
    assert set(gaze[:175]) == {None}
    assert set(gaze[185:]) == {0.8}


@pytest.mark.parametrize("others", [(), (4,)], ids=["in silence", "over the talker"])
def test_short_sounds_do_not_change_target(others):
    coughs = [(0.4, (7, *others)), (1.0, others)] * 10
    assert set(run_selector([(2, (4,)), *coughs])[100:]) == {0.8}


def test_next_talker_becomes_target_despite_pauses():
    gaze = run_selector([(3, (4,)), *[(0.3, (7,)), (0.1, ())] * 8])
    assert set(gaze[100:370]) == {0.8}
    assert set(gaze[450:]) == {-0.5}


def test_interrupter_becomes_target_only_after_target_stops():
    gaze = run_selector([(2, (4,)), (5, (4, 7)), (2, (7,))])
    assert set(gaze[100:700]) == {0.8}
    assert gaze[-1] == -0.5


def test_deadband_ignores_sway_and_follows_walker_across_wraparound():
    selector, rng = create_selector(), np.random.default_rng(0)
    run_selector([(1, (4,))], {4: 3.0}, selector)
    for sway in rng.uniform(-0.05, 0.05, 100):
        assert run_selector([(0.01, (4,))], {4: 3.0 + sway}, selector) == [3.0]
    for azimuth in np.angle(np.exp(1j * np.linspace(3, 4, 100))):
        (gaze,) = run_selector([(0.01, (4,))], {4: azimuth}, selector)
        assert abs(np.angle(np.exp(1j * (gaze - azimuth)))) <= np.radians(4)


def test_direction_is_held_after_target_removal_until_next_talker():
    selector = create_selector()
    run_selector([(2, (4,))], selector=selector)
    assert run_selector([(1, ()), (1, (7,))], {7: -0.5}, selector)[::199] == [0.8, -0.5]


@pytest.mark.parametrize("tail_db", [math.nan, -55], ids=["no level", "reverberation"])
def test_hangover_of_speaking_probability_is_not_speech(tail_db):
    gaze = run_selector([(2, {4: -30}), (2, ()), (0.4, {7: -30}), (0.8, {7: tail_db})])
    assert set(gaze[100:]) == {0.8}


def test_louder_talker_takes_target_from_continuous_background_and_keeps_it():
    gaze = run_selector([(3, {4: -40}), (4, {4: -40, 7: -30})])
    assert set(gaze[100:350]) == {0.8}
    assert set(gaze[365:]) == {-0.5}


@pytest.mark.parametrize(("prefers_facing", "expected"), [(False, 0.8), (True, -0.5)])
def test_facing_talker_is_preferred_only_on_request(prefers_facing, expected):
    selector = create_selector(look_prefers_facing=prefers_facing)
    script = [(2, (4,)), (1, (4, 7)), (2, (4,))]
    gaze = run_selector(script, selector=selector, facing=[0.1, 0.9])
    assert set(gaze[290:]) == {expected}
    assert run_selector([(2, (4,))], selector=selector, facing=[0.1, 0.9])[-1] == 0.8


@pytest.mark.parametrize(("look_at_sounds", "expected"), [(False, 0.8), (True, 2.0)])
def test_loudest_sound_is_target_only_on_request_and_without_speech(look_at_sounds, expected):
    selector = create_selector(look_at_sounds=look_at_sounds)
    sounds = {"sound_azimuth": [1.0, 2.0], "sound_level_db": [-40.0, -20.0]}
    gaze = run_selector([(2, (4,)), (5, ()), (1, (7,))], selector=selector, **sounds)
    assert (gaze[450], gaze[690], gaze[-1]) == (0.8, expected, -0.5)


def test_elevation_and_range_follow_target_with_same_deadband():
    selector = create_selector()
    for elevation, expected in ((0.4, 0.4), (0.43, 0.4), (0.6, 0.6)):
        run_selector([(1, (4,))], {4: 0.8}, selector, elevation=[elevation], range=[2.5])
        assert (selector.elevation, selector.range_m) == (expected, 2.5)


def test_front_solution_is_target_until_front_back_ambiguity_is_resolved():
    selector = create_selector()
    for is_ambiguous, expected in ((True, 0.2 + math.pi - 2.8), (False, 3.0)):
        fields = {"head_yaw": 0.2, "ambiguous": [is_ambiguous]}
        assert run_selector([(1, (4,))], {4: 3.0}, selector, **fields)[-1] == pytest.approx(
            expected
        )


def test_target_is_kept_when_tracker_changes_its_id():
    selector = create_selector()
    run_selector([(2, {4: -40}), (2, {4: -40, 7: -30})], selector=selector)
    gaze = run_selector([(1, {4: -40, 9: -30})], {4: 0.8, 9: -0.52}, selector)
    assert (set(gaze), selector.target_id) == ({-0.5}, 9)
