from dataclasses import replace

import numpy as np
import pytest

from robot_audition.errors import InputError
from robot_audition.evaluation.der import compute_frame_der
from robot_audition.geometry import wrap_angle
from robot_audition.microphones import Microphones
from robot_audition.settings.paper import PaperSettings
from robot_audition.settings.tracker import TrackerSettings
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Talker
from robot_audition.tracking.inputs import AudioChunk, Motion, RobotSpeaking
from robot_audition.tracking.outputs import NO_ONE, Speaker, Turn
from robot_audition.tracking.tracker import Tracker

SCENE = Scene(
    6,
    [Talker("A", -40), Talker("B", 0), Talker("C", 35)],
    turns=[("A", 0, 2), ("C", 2, 4), ("B", 4, 6)],
    yaw_deg=[(0.5, 0), (1.2, -30), (2.5, -30), (3.5, 25)],
)
TRUTH = [Turn(Speaker(0, name), start, end) for name, start, end in SCENE.turns]
SEATS = {talker.name: np.radians(talker.azimuth_deg) for talker in SCENE.talkers}


@pytest.fixture(scope="module")
def panel():
    return simulate(SCENE)


class Run:
    def __init__(self, inputs, method="paper-iv", seats=SEATS, **settings):
        settings = TrackerSettings(method=method, particles=1000, **settings)
        tracker = Tracker(settings, seats=seats, keep_evidence=True)
        updates = [tracker.push(item) for item in inputs]
        last, self.meeting = tracker.finish()
        self._states = [states for update in [*updates, last] for states in update.states]
        self.turns = [turn for update in [*updates, last] for turn in update.turns]

    def __getattr__(self, name):
        return np.concatenate([getattr(states, name) for states in self._states])


@pytest.mark.parametrize("method", ["paper-i", "paper-ii", "paper-iii", "paper-iv"])
def test_each_system_follows_the_turns_while_the_head_turns(panel, method):
    run = Run([panel.yaw(), *panel.inputs(motion=None)], method)
    assert np.mean(run.active != panel.truth.active(run.time)) < 0.14
    assert compute_frame_der(TRUTH, run.meeting.turns) < 14
    assert run.turns == run.meeting.turns
    assert np.abs(run.head_yaw - panel.truth.yaw(run.time))[50:].max() < 0.03
    ahead = run.evidence[run.time < 2].mean(axis=0)[45:135]
    assert 2 * ahead.argmax() - 90 == pytest.approx(-40, abs=8)


@pytest.mark.parametrize("rate", [8000, 44_100])
def test_other_rates(rate):
    panel = simulate(replace(SCENE, rate=rate))
    assert (
        compute_frame_der(TRUTH, Run([panel.yaw(), *panel.inputs(motion=None)]).meeting.turns) < 14
    )


def test_a_noisy_pose_is_filtered(panel):
    run = Run([panel.yaw(10), *panel.inputs(motion=None)], "paper-i", pose_noise_deg=10)
    assert np.degrees(np.abs(run.head_yaw - panel.truth.yaw(run.time))).mean() < 5


def test_a_gyro_replaces_the_pose(panel):
    run = Run(
        [panel.gyro(), *panel.inputs(motion=None)],
        "paper-i",
        paper=PaperSettings(start_spread_deg=0),
    )
    assert compute_frame_der(TRUTH, run.meeting.turns) < 25


def test_result_is_invariant_to_the_room_frame(panel):
    pose = panel.yaw()
    turned = Motion("yaw", pose.time, wrap_angle(pose.value + np.pi))
    seats = {name: azimuth + np.pi for name, azimuth in SEATS.items()}
    run = Run([turned, *panel.inputs(motion=None)], "paper-i", seats)
    assert compute_frame_der(TRUTH, run.meeting.turns) < 14


def test_the_systems_differ_only_by_their_use_of_pitch(panel):
    inputs = [panel.yaw(), AudioChunk(panel.audio[:24_000], 16_000)]
    same_stay = PaperSettings(stay_in_pitch_track=0.995)
    i, ii, iii, iv = (Run(inputs, f"paper-{s}").speaking for s in ("i", "ii", "iii", "iv"))
    assert len({speaking.tobytes() for speaking in (i, ii, iii, iv)}) == 4
    assert np.array_equal(Run(inputs, "paper-ii", paper=same_stay).speaking, i)
    assert np.array_equal(Run(inputs, "paper-iv", paper=same_stay).speaking, iii)


@pytest.mark.parametrize("rate", [16_000, 22_050])
def test_the_seed_alone_fixes_the_result_and_20_ms_is_all_the_look_ahead(panel, rate):
    audio, pose = panel.audio[: 2 * rate], panel.yaw(10)

    def run_chunks(chunks, **settings):
        return Run([pose, *(AudioChunk(chunk, rate) for chunk in chunks)], **settings)

    whole = run_chunks([audio])
    chunked = run_chunks(
        np.split(audio, np.sort(np.random.default_rng(0).integers(0, len(audio), 300)))
    )
    assert np.array_equal(chunked.speaking, whole.speaking)
    assert np.array_equal(chunked.head_yaw, whole.head_yaw)
    assert chunked.meeting == whole.meeting
    assert not np.array_equal(run_chunks([audio], seed=1).speaking, whole.speaking)
    swapped = run_chunks([audio[:rate], audio[rate:, ::-1]])
    assert np.array_equal(swapped.speaking[:99], whole.speaking[:99])
    assert not np.array_equal(swapped.speaking[99:], whole.speaking[99:])


def test_no_one_speaks_in_zeros_or_over_the_robot_and_it_recovers(panel):
    audio = panel.audio[:32_000].copy()
    audio[:8000] = 0
    robot = [RobotSpeaking(0.8, True), RobotSpeaking(1.0, False)]
    run = Run([*robot, AudioChunk(audio, 16_000)], fixed_head=True, start_yaw_deg=-30)
    assert (run.active[:45] == NO_ONE).all()
    assert (run.active[82:98] == NO_ONE).all()
    assert (run.active[170:] == 0).all()
    assert np.isfinite(run.speaking).all()
    assert run.head_yaw == pytest.approx(np.radians(-30))


def test_unsupported_setups_are_rejected():
    settings, chunk = TrackerSettings(method="paper-i"), AudioChunk(np.zeros((800, 2)), 16_000)
    with pytest.raises(InputError, match="give seats"):
        Tracker(settings).push(chunk)
    with pytest.raises(InputError, match="at most 24"):
        Tracker(settings, seats={str(k): k / 100 for k in range(300)}).push(chunk)
    pair = Microphones(positions_m=np.array([[0, 0.05, 0], [0, -0.05, 0]]))
    with pytest.raises(InputError, match="not an array"):
        Tracker(settings, pair, SEATS).push(chunk)
