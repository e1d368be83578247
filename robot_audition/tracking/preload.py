"""Loads a tracker's compiled code ahead of time, so that live audio never waits for it."""

from collections.abc import Mapping

from robot_audition.kernels import load_kernels
from robot_audition.microphones import Microphones
from robot_audition.settings.tracker import TrackerSettings
from robot_audition.tracking.method import Setup
from robot_audition.tracking.tracker import build_method

NOMINAL_RATE_HZ = 16_000  # the kernels are the same at any rate


def preload_tracker(
    settings: TrackerSettings, microphones: Microphones, seats: Mapping[str, float] | None
) -> None:
    """Load the kernels of the method in `settings`, and of every module imported so far.

    Settings that the method rejects raise InputError here, before any audio.
    """
    build_method(Setup(NOMINAL_RATE_HZ, settings, microphones, seats or {}))
    load_kernels()
