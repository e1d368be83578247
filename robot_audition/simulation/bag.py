"""A simulated meeting as the topics of a robot."""

from pathlib import Path

from robot_audition.io.bags.writer import write_bag
from robot_audition.io.messages.input_encoder import encode_input
from robot_audition.io.messages.typestore import create_message
from robot_audition.simulation.meeting import SimulatedMeeting
from robot_audition.tracking.inputs import Motion

START_S = 1_700_000_000.0  # a robot's clock is never near zero, which TF takes to mean "latest"
CHUNK_S = 0.02
HEAD_FRAME = "head"


def write_meeting_bag(meeting: SimulatedMeeting, motion: Motion, bag_directory: Path) -> None:
    """An MCAP bag with /audio, /imu for a gyro or /tf for a yaw, and /odom and /playback if any."""
    with write_bag(bag_directory) as bag:
        for item in meeting.inputs(motion, CHUNK_S, START_S, playback=True):
            for message in encode_input(item, HEAD_FRAME, CHUNK_S):
                content = create_message(message.type_name, **message.fields)
                bag.write("/" + message.topic.lstrip("/"), content, message.time)
