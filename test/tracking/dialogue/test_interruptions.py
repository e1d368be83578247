import numpy as np
import pytest

from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Talker
from robot_audition.tracking.dialogue.interruptions import InterruptionDetector
from robot_audition.tracking.dialogue.speech_intervals import SpeechIntervalTracker
from robot_audition.tracking.outputs import Speaker, States
from robot_audition.tracking.tracker import Tracker

TIME = np.arange(600) / 100


def create_states(speech, azimuth=(0.5, -0.5), robot=(1, 5), hold_s=0):
    """`speech` has (speaker index, start, end). `speaking` stays up for `hold_s` after each."""
    zeros = np.zeros((len(TIME), 2))
    speaking, level_db = zeros.copy(), zeros + np.nan
    for index, start, end in speech:
        speaking[round(100 * start) : round(100 * (end + hold_s)), index] = 1
        level_db[round(100 * start) : round(100 * end), index] = -30 if hold_s else np.nan
    speakers, robot_speaking = (
        (Speaker(3, "A"), Speaker(7, "B")),
        (robot[0] <= TIME) & (robot[1] > TIME),
    )
    columns = TIME, 0 * TIME, 0 * TIME, zeros + azimuth, zeros, speaking, zeros
    return States(speakers, *columns, level_db=level_db, robot_speaking=robot_speaking)


@pytest.mark.parametrize(
    ("speech", "expected"),
    [
        ([(0, 2, 3)], [("A", 2)]),
        ([(0, 2, 3), (0, 3.3, 4)], [("A", 2)]),
        ([(0, 2, 3), (0, 4, 5.5)], [("A", 2), ("A", 4)]),
        ([(0, 2, 4), (1, 3, 4)], [("A", 2), ("B", 3)]),
        ([(0, 0.5, 3)], []),
        ([(0, 5.2, 6)], []),
        ([(0, 2, 2.05)], []),
    ],
    ids=["onset", "pause", "again", "two", "before", "after", "click"],
)
def test_each_speech_onset_over_the_robot_is_one_event(speech, expected):
    events = InterruptionDetector().push(create_states(speech))
    assert [(event.speaker.name, event.start) for event in events] == expected
    assert all(event.time - event.start < 0.1 for event in events)


def test_relabelled_speech_is_one_interval_with_the_last_speaker():
    states = create_states([(0, 2, 3), (1, 3, 4)], azimuth=(3.1, -3.1))
    _, (interval,) = SpeechIntervalTracker().push(states)
    assert (interval.speaker.name, interval.speaker_ids, interval.start) == ("B", {3, 7}, 2)
    assert len(InterruptionDetector().push(states)) == 1


def test_interval_ends_at_the_last_frame_with_a_level_and_not_after_the_hold():
    _, (interval,) = SpeechIntervalTracker().push(create_states([(0, 2, 3)], hold_s=0.45))
    assert interval.end == pytest.approx(3)


@pytest.mark.parametrize("turns", [[], [("A", 4, 6)]], ids=["robot alone", "barge-in"])
def test_tracker_reports_a_person_within_400_ms_and_never_the_robot(turns):
    scene = Scene(8, [Talker("A", 35)], turns, lambda t: 30 * np.sin(t), robot_turns=[(0.5, 7.5)])
    tracker, detector = Tracker(), InterruptionDetector()
    updates = [tracker.push(item) for item in simulate(scene).inputs(playback=True)]
    events = [
        event for update in updates for each in update.states for event in detector.push(each)
    ]
    assert len(events) == len(turns)
    assert all(4 < event.time < 4.4 for event in events)
