"""Faults that `calibrate` recovers, and the azimuth error before and after it.

Each argument is an .npz of measured head responses (see docs/simulation.md); without any, a
simulated head of 7 cm radius is used. The first is also the room in which the head is calibrated
for the others.
"""

import argparse
import sys
from itertools import product
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "test"))
from calibration_scenes import (
    create_calibration_scene,
    inject_rig_faults,
    measure_azimuth_errors_deg,
)

from robot_audition.calibration.calibrate import calibrate_microphones
from robot_audition.microphones import Microphones
from robot_audition.simulation.meeting import simulate


def recover_faults(room, rng):
    correct_count, errors_ms = 0, []
    cases = list(product([(0, 1), (1, 0)], [(), (1,)], [1, -1], ["gyro", "yaw"]))
    for order, inverted, sign, motion in cases:
        scene = create_calibration_scene(
            talker_deg=rng.uniform(-10, 10),
            swing_deg=rng.uniform(50, 80),
            period_s=rng.uniform(3, 5),
            seed=rng.integers(1000),
            voice=rng.integers(4),
            **room,
        )
        late_s = rng.uniform(-0.4, 0.4)
        calibration = calibrate_microphones(
            inject_rig_faults(simulate(scene), motion, order, inverted, sign, late_s),
            first_turn="left",
        )
        rig = calibration.microphones
        correct_count += (rig.channels, rig.inverted, rig.motion_sign) == (order, inverted, sign)
        errors_ms.append(abs(rig.audio_offset_s - late_s) * 1000)
    print(
        f"  wiring and sign right in {correct_count} of {len(cases)}; "
        f"offset error {np.mean(errors_ms):.1f} ms on average, {max(errors_ms):.1f} ms at most"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("responses", nargs="*", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rooms = {path.stem: {"responses": path} for path in options.responses}
    first = None
    for name, room in (rooms or {"sphere": {"microphones": Microphones(None, 0.07)}}).items():
        print(name)
        recover_faults(room, np.random.default_rng(options.seed))
        meeting = simulate(
            create_calibration_scene(swing_deg=80, seed=options.seed, voice=4, **room)
        )
        heads = {
            "uncalibrated": Microphones(),
            "calibrated": calibrate_microphones(inject_rig_faults(meeting)).microphones,
        }
        if first:
            heads["calibrated in the first room"] = first
        first = first or heads["calibrated"]
        for label, head in heads.items():
            errors = measure_azimuth_errors_deg(
                head, range(-80, 81, 10), seed=options.seed + 1, **room
            )
            print(f"  {label}: azimuth error {errors.mean():.2f} deg, at most {errors.max():.1f}")


if __name__ == "__main__":
    main()
