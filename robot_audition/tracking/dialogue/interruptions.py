"""Detection of people who start to speak while the robot speaks."""

from dataclasses import dataclass

from robot_audition.tracking.dialogue.speech_intervals import SpeechIntervalTracker
from robot_audition.tracking.outputs import Speaker, States


@dataclass(frozen=True)
class Interruption:
    speaker: Speaker
    start: float  # of the speech, as the tracker detected it
    time: float  # of the frame that confirmed it
    azimuth: float


class InterruptionDetector:
    """Give `push` every `States` of a tracker that gets the playback signal, in order."""

    def __init__(self) -> None:
        self._intervals = SpeechIntervalTracker()

    def push(self, states: States) -> list[Interruption]:
        confirmed, _ = self._intervals.push(states)
        return [
            Interruption(each.speaker, each.start, each.confirmation_time, each.azimuth)
            for each in confirmed
            if each.starts_over_robot
        ]
