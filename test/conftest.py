"""Simulated meetings for every test. Each is rendered once a session and is read-only."""

from functools import cache

import pytest

from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.random_scene import random_scene


@pytest.fixture(scope="session")
def random_meeting():
    """A function with the arguments of `random_scene` that gives the rendered meeting."""

    @cache
    def render_meeting(*arguments, **keywords):
        meeting = simulate(random_scene(*arguments, **keywords))
        meeting.audio.flags.writeable = False
        return meeting

    return render_meeting


@pytest.fixture(scope="session")
def meeting(random_meeting):
    """Talkers A, B and C for 20 s round a turning head, in a mildly reverberant room."""
    return random_meeting(20, 3, seed=1)
