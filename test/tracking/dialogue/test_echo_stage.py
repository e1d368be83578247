import numpy as np
from echo_scenes import RATE, create_noise, create_speech, render_echo

from robot_audition.tracking.dialogue.echo_stage import EchoStage
from robot_audition.tracking.method import COLUMN_COUNT, END, ROBOT_SPEAKING, TIME, Frames


def create_frames(count):
    table = np.zeros((count, COLUMN_COUNT))
    table[:, TIME], table[:, END] = np.arange(count) / 100, np.arange(1, count + 1) * RATE // 100
    return Frames.from_table(table)


def test_stage_fills_the_echo_columns_and_keeps_the_speaking_flag():
    reference, frames, stage = create_speech(0, 5, [(1, 3)]), create_frames(500), EchoStage(RATE, 2)
    frames.table[:20, ROBOT_SPEAKING] = True
    stage.process_frames(render_echo(reference, 0.1), reference, frames)
    assert frames.robot_speaking[[0, 50, 200, 450]].tolist() == [True, False, True, False]
    assert frames.echo_cancelled[[0, 50, 200, 450]].tolist() == [False, False, True, False]
    assert frames.echo_power[200].all()
    assert not stage.get_problems()


def test_playback_without_an_echo_is_a_problem():
    stage = EchoStage(RATE, 2)
    stage.process_frames(create_noise((6 * RATE, 2)), create_speech(0, 6), create_frames(600))
    assert [problem.code for problem in stage.get_problems()] == ["echo_not_found"]
