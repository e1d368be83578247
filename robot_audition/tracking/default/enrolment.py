"""The voiceprint of a recording of one person."""

import numpy as np

from robot_audition.acoustics.speaker_model import SpeakerModel, Voiceprint
from robot_audition.errors import InputError
from robot_audition.microphones import Microphones
from robot_audition.settings.tracker import TrackerSettings
from robot_audition.tracking.default.method import DefaultMethod
from robot_audition.tracking.method import (
    COLUMN_COUNT,
    END,
    FRAME_RATE_HZ,
    POSITION,
    TIME,
    TURNED,
    YAW,
    Frames,
    Setup,
)

MIN_ENROLMENT_S = 1.0  # of detected speech
VIRTUAL_PAIR = Microphones(np.array([[0, 0.05, 0], [0, -0.05, 0]]))


def compute_voiceprint(
    samples: np.ndarray, rate: int, speaker_model: SpeakerModel | None
) -> Voiceprint:
    """Return the voiceprint of the speech in mono `samples` at `rate` Hz.

    The audio goes through the tracker as a source straight ahead of two microphones, so that speech
    is detected and embedded as it is in a meeting.
    """
    table = np.zeros((len(samples) * FRAME_RATE_HZ // rate, COLUMN_COUNT))
    table[:, TIME] = np.arange(len(table)) / FRAME_RATE_HZ
    table[:, END] = np.arange(1, len(table) + 1) * rate // FRAME_RATE_HZ
    table[:, YAW : TURNED + 1] = table[:, POSITION : POSITION + 3] = np.nan
    method = DefaultMethod(
        Setup(rate, TrackerSettings(), VIRTUAL_PAIR, {}, speaker_model=speaker_model)
    )
    method.step(np.column_stack([samples, samples]).astype(np.float32), Frames.from_table(table))
    method.finish()
    voiceprint = method.get_voiceprint(None)
    duration_s = voiceprint.duration_s if voiceprint else 0.0
    if voiceprint is None or duration_s < MIN_ENROLMENT_S:
        raise InputError(
            f"the audio has {duration_s:.1f} s of speech: expected {MIN_ENROLMENT_S:g} s or more"
        )
    return voiceprint
