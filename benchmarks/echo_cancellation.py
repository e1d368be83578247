"""The echo canceller beside WebRTC's AEC3 (`pip install pywebrtc-audio`), on synthetic echo paths.

ERLE is the echo's power over the output's with the robot alone, after 3 s. SDR is a person's
power over the output's difference from it, in double-talk with the echo 12 dB louder. CPU is for
each channel and 10 ms call, also in yardsticks: the time of a plain GCC-PHAT of two channels.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pywebrtc_audio
import soxr
from scipy import fft

sys.path.append(str(Path(__file__).parents[1] / "test"))
from echo_scenes import RATE, compute_power_ratio_db, create_noise, create_speech, render_echo

from robot_audition.tracking.dialogue.echo_stage import EchoStage
from robot_audition.tracking.method import COLUMN_COUNT, END, TIME, Frames

DURATION_S, START, BLOCK = 20, 3 * RATE, RATE // 100
WEBRTC_LATENCY = 128  # samples


def cancel_with_ours(samples, reference):
    stage, table = (
        EchoStage(RATE, samples.shape[1]),
        np.zeros((len(samples) // BLOCK, COLUMN_COUNT)),
    )
    table[:, TIME], table[:, END] = np.arange(len(table)) / 100, BLOCK
    blocks = samples.reshape(len(table), BLOCK, -1), reference.reshape(-1, BLOCK), table[:, None]
    return np.concatenate(
        [
            stage.process_frames(x, y, Frames.from_table(row))
            for x, y, row in zip(*blocks, strict=True)
        ]
    )


def cancel_with_webrtc(samples, reference):
    channels = [
        pywebrtc_audio.EchoCanceller(RATE, 1).process(channel.copy(), reference)
        for channel in samples.T
    ]
    return np.roll(np.column_stack(channels), -WEBRTC_LATENCY, axis=0)


def create_echoes(reference):
    drifting = np.resize(soxr.resample(reference, 1e6, 1e6 + 100), len(reference))
    echo, half = render_echo(reference, 0.12), len(reference) // 2
    return {
        "steady": echo,
        "0.5 s delay": render_echo(reference, 0.5),
        "100 ppm drift": render_echo(drifting, 0.12),
        "distortion": render_echo(np.tanh(4 * reference) / 4, 0.12),
        "new room at 10 s": np.vstack([echo[:half], render_echo(reference, 0.12, seed=3)[half:]]),
    }


def measure_cpu_us(function, *arguments):
    """Return the least CPU time of three runs, for each 10 ms."""
    durations_s = []
    for _ in range(3):
        start = time.process_time()
        function(*arguments)
        durations_s.append(time.process_time() - start)
    return 1e6 * min(durations_s) / (100 * DURATION_S)


def run_gcc_phat(samples):
    for start in range(0, len(samples), RATE):
        windows = np.lib.stride_tricks.sliding_window_view(samples[start:][: RATE + 512], 512, 0)
        spectra = fft.rfft(windows[::128] * np.hanning(512))
        cross = spectra[:, 0] * spectra[:, 1].conj()
        fft.irfft(cross / (np.abs(cross) + 1e-12)).argmax(axis=1)


def main():
    cancellers = {"ours": cancel_with_ours, "WebRTC": cancel_with_webrtc}
    reference = create_speech(0, DURATION_S)
    person = render_echo(create_speech(1, DURATION_S), 0, seed=5) / 4
    noise = create_noise(person.shape)
    for case, echo in create_echoes(reference).items():
        for name, cancel_echo in cancellers.items():
            alone, both = (cancel_echo(echo + noise + x, reference)[START:] for x in (0, person))
            erle_db = compute_power_ratio_db(echo[START:], alone)
            sdr_db = compute_power_ratio_db(person[START:], both - person[START:])
            print(f"{case:18}{name:8}ERLE {erle_db:5.1f} dB, double-talk SDR {sdr_db:5.1f} dB")
    for channel_count in (2, 4, 8):
        samples = render_echo(reference, 0.12, channel_count)
        samples += create_noise(samples.shape)
        for name, cancel_echo in cancellers.items():
            cpu_us = measure_cpu_us(cancel_echo, samples, reference) / channel_count
            yardsticks = cpu_us / measure_cpu_us(run_gcc_phat, samples[:, :2].astype(float))
            print(f"{channel_count} channels, {name}: {cpu_us:.0f} us, {yardsticks:.1f} yardsticks")


if __name__ == "__main__":
    main()
