"""Interruption delay and false interruptions, in simulated rooms with the robot 12 dB louder."""

import argparse
from dataclasses import replace

import numpy as np

from robot_audition.io.microphone_file import load_microphones
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Talker
from robot_audition.tracking.dialogue.interruptions import InterruptionDetector
from robot_audition.tracking.tracker import Tracker

PERIOD_S, PERIOD_COUNT, ROBOT_TURN_S = 8, 8, 6
ONSET_TOLERANCE_S = 0.05


def create_scene(microphones, seed):
    """The robot talks in every period, and one of two people cuts in during three of four."""
    rng, starts = np.random.default_rng(seed), PERIOD_S * np.arange(PERIOD_COUNT) + 1
    talkers = [Talker("A", rng.uniform(-70, -15)), Talker("B", rng.uniform(15, 70), 2.0)]
    onsets = [start + rng.uniform(1.5, 3.5) for index, start in enumerate(starts) if index % 4]
    return Scene(
        PERIOD_S * PERIOD_COUNT,
        talkers,
        [("AB"[rng.integers(2)], onset, onset + 2) for onset in onsets],
        yaw_deg=lambda time: 25 * np.sin(0.4 * time),
        microphones=microphones,
        reverberation_s=rng.uniform(0.3, 0.6),
        robot_turns=[(start, start + ROBOT_TURN_S) for start in starts],
        playback_delay_s=rng.uniform(0.04, 0.4),
        robot_voice_db=12,
        seed=seed,
    )


def detect_interruptions(scene):
    """Return the audio time at which each event is available."""
    tracker, detector, times = Tracker(None, scene.microphones), InterruptionDetector(), []
    for item in simulate(scene).inputs(playback=True):
        for states in tracker.push(item).states:
            times += [event.time + 0.02 for event in detector.push(states)]
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mics", nargs="+", default=["head", "respeaker"])
    parser.add_argument("--scenes", type=int, default=5)
    arguments = parser.parse_args()
    for preset in arguments.mics:
        microphones = replace(load_microphones(preset), channels=None)
        delays_s, false_count, repeated_count = [], 0, 0
        for seed in range(arguments.scenes):
            scene = create_scene(microphones, seed)
            times = np.array(detect_interruptions(scene))
            false_count += len(times)
            for _, start, end in scene.turns:
                matches = times[(times > start - ONSET_TOLERANCE_S) & (times < end + 0.5)]
                delays_s.append(matches.min(initial=np.inf) - start)
                false_count -= len(matches)
                repeated_count += len(matches[1:])
        robot_s = arguments.scenes * PERIOD_COUNT * ROBOT_TURN_S
        print(
            f"{preset}: {len(delays_s)} onsets, {np.isinf(delays_s).sum()} missed, median delay "
            f"{np.median(delays_s):.2f} s, {np.mean(np.array(delays_s) <= 0.4):.0%} within 0.4 s; "
            f"{false_count} false and {repeated_count} repeated in {robot_s} s of robot speech"
        )


if __name__ == "__main__":
    main()
