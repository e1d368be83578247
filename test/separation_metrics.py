"""Run the separator on a simulated meeting, and measure its output."""

import numpy as np
from scipy.signal import stft

from robot_audition.separation.separator import DEFAULT_LOOKAHEAD_S, Separator
from robot_audition.tracking.tracker import Tracker


def run_separator(meeting, inputs, seats=None, lookahead_s=DEFAULT_LOOKAHEAD_S, **options):
    """Each speaker's whole signal by name, and the tracker's final result."""
    separator = Separator(meeting.scene.microphones, lookahead_s)
    tracker = Tracker(None, meeting.scene.microphones, seats, on_frames=separator.push, **options)
    for item in inputs:
        tracker.push(item)
    _, result = tracker.finish()
    signals, length = {}, len(meeting.audio)
    for voice in separator.finish():
        signal = signals.setdefault(voice.speaker.name, np.zeros(length + voice.rate, np.float32))
        signal[voice.offset : voice.offset + len(voice.samples)] = voice.samples
    return {name: signal[:length] for name, signal in signals.items()}, result


def compute_sir_gain_db(output, target, rival):
    """Signal to interference in `output`, over that of the best microphone.

    As in BSS Eval, the output is split by least squares into filtered copies of the two talkers'
    (samples, microphones) images; here in each bin of 128 ms windows.
    """
    before = (target**2).sum(axis=0) / (rival**2).sum(axis=0)
    best = before.argmax()
    spectrum, *sources = (
        stft(x, nperseg=2048)[2] for x in (output, target[:, best], rival[:, best])
    )
    basis = np.stack(sources, axis=-1).astype(complex)
    weights = np.linalg.pinv(basis) @ spectrum[..., None]
    target_power, rival_power = (np.abs(basis * weights.swapaxes(1, 2)) ** 2).sum(axis=(0, 1))
    return 10 * np.log10(target_power / rival_power / before[best])
