from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from oracle_results import create_oracle_states

from robot_audition.io.bags.reader import open_bag
from robot_audition.io.bags.result_writer import write_result_bag
from robot_audition.io.messages.output_encoder import TOPICS
from robot_audition.io.rotations import IDENTITY
from robot_audition.settings.outputs import OutputSettings
from robot_audition.tracking.inputs import Position
from robot_audition.tracking.outputs import SoundEvent, Turn, Update


def test_result_bag_has_every_topic_of_the_encoder(meeting, tmp_path):
    time = np.arange(500) / 100
    states = create_oracle_states(meeting.truth, time)
    states = replace(states, robot_speaking=np.ones(500, bool), range=np.full((500, 3), 2.5))
    update = Update([states], [Turn(states.speakers[0], 1, 2)], merged={7: 0})
    update.sound_events.append(SoundEvent(1.0, 2.0, 0.5, 0.1, -30.0))
    recording = SimpleNamespace(head_frame="head", head_axes=IDENTITY, position_frame="world")
    with write_result_bag(tmp_path / "bag", OutputSettings(), recording) as writer:
        writer.add_inputs([Position(time, np.ones((500, 3)))])
        writer.add_update(update)
    with open_bag(tmp_path / "bag") as bag:
        assert {name.strip("/") for name in bag.topics} == {name.strip("/") for name in TOPICS}
        last = {name: data for name, _, data in bag.iter_raw_messages(list(bag.topics))}
        poses = bag.deserialize_message("/speaker_poses", last["/speaker_poses"])
        event = bag.deserialize_message("/sound_events", last["/sound_events"])
    assert (poses.fixed_frame, poses.room_pose.position.z, poses.speakers[0].range) == (
        "world",
        1,
        2.5,
    )
    assert (event.azimuth, event.level_db) == (0.5, -30)
