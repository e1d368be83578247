import pytest

from robot_audition.simulation.files import write_meeting
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Talker


@pytest.fixture(scope="session")
def dialogue():
    """A at -40 degrees, then B at 30, while the head turns."""
    talkers = [Talker("A", -40), Talker("B", 30)]
    turns = [("A", 0.4, 3.8), ("B", 4.2, 7.8)]
    yaw = [(0, 0), (1.5, 0), (2.5, -30), (5, -30), (6, 20)]
    return simulate(Scene(8, talkers, turns, yaw_deg=yaw, reverberation_s=0.2))


@pytest.fixture(scope="session")
def dialogue_directory(dialogue, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("dialogue")
    write_meeting(dialogue, output_directory, bag="tf")
    return output_directory
