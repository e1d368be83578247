"""The messages that the node would have published, as a bag."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from robot_audition.io.bags.writer import BagWriter, write_bag
from robot_audition.io.messages.output_encoder import TOPICS, OutputEncoder
from robot_audition.io.messages.typestore import create_message
from robot_audition.io.recording import Recording
from robot_audition.settings.outputs import OutputSettings
from robot_audition.tracking.inputs import Input
from robot_audition.tracking.outputs import Update


class ResultBagWriter:
    def __init__(self, bag: BagWriter, settings: OutputSettings, recording: Recording) -> None:
        self._bag = bag
        self._encoder = OutputEncoder(settings, TOPICS.__contains__)
        self._encoder.head_frame = recording.head_frame
        self._encoder.head_axes = recording.head_axes
        self._encoder.position_frame = recording.position_frame
        self._offset_s = self._latest_time = 0.0

    def add_inputs(self, inputs: list[Input]) -> None:
        """The tracker's inputs, ahead of their update, for the head's tilt and position."""
        self._encoder.add_inputs(inputs)

    def add_update(self, update: Update) -> None:
        for each in self._encoder.encode_update(update):
            # Stamps may jump back, as the source's did. The order of playing must not.
            self._offset_s = max(self._offset_s, self._latest_time - each.time)
            self._latest_time = each.time + self._offset_s
            message = create_message(each.type_name, **each.fields)
            self._bag.write("/" + each.topic.lstrip("/"), message, self._latest_time)


@contextmanager
def write_result_bag(
    path: Path, settings: OutputSettings, recording: Recording
) -> Iterator[ResultBagWriter]:
    with write_bag(path, compressed=True, content="results") as bag:
        yield ResultBagWriter(bag, settings, recording)
