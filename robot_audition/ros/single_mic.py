"""The `single_mic` node: audio in; the talker's position and orientation in each utterance out."""

from pathlib import Path
from typing import Any

from std_srvs.srv import Trigger

from robot_audition.errors import InputError, Problem
from robot_audition.io.messages.output_encoder import Message
from robot_audition.io.single_mic.prediction_messages import (
    encode_talker_markers,
    encode_talker_pose,
)
from robot_audition.io.single_mic_model import load_model
from robot_audition.ros.base.audio_input_node import AudioInputNode
from robot_audition.ros.base.node import run_node, set_response
from robot_audition.settings.single_mic import SingleMicSettings
from robot_audition.single_mic.listener import Listener, TimedPrediction
from robot_audition.tracking.inputs import Input

POSE_TOPIC = ("talker_pose", "robot_audition/msg/TalkerPose")
MARKERS_TOPIC = ("markers", "visualization_msgs/msg/MarkerArray")


class SingleMicNode(AudioInputNode):
    def __init__(self) -> None:
        super().__init__("single_mic")
        self._settings = self.parameters.declare_group(SingleMicSettings)
        if not self._settings.model:
            raise InputError("Set `model` to a file from `robot-audition single-mic enroll`")
        model, channel = load_model(Path(self._settings.model).expanduser())
        self._listener = Listener(model, self._settings, channel)
        self.advertise_topic(*POSE_TOPIC)
        self.advertise_topic(*MARKERS_TOPIC)
        self.create_service(Trigger, "~/set_home", self._on_set_home)

    def process_inputs(self, inputs: list[Input]) -> None:
        self._publish_predictions(self._listener.push(*inputs))

    def on_audio_stopped(self) -> None:
        self._publish_predictions(self._listener.finish())

    def get_problems(self) -> list[Problem]:
        return super().get_problems() + self._listener.problems()

    def get_diagnostic_values(self) -> dict[str, object]:
        counts = {
            "answered": self._listener.prediction_count,
            "withheld": self._listener.suppressed_count,
        }
        return super().get_diagnostic_values() | counts

    def _publish_predictions(self, predictions: list[TimedPrediction]) -> None:
        frame, distance_m = self.decoder.head_frame, self._settings.marker_distance_m
        for prediction in predictions:
            pose = encode_talker_pose(prediction, frame)
            markers = encode_talker_markers(prediction, frame, distance_m)
            end = prediction.end
            self.publish_messages(
                [Message(*POSE_TOPIC, end, pose), Message(*MARKERS_TOPIC, end, markers)]
            )

    def _on_set_home(self, _: Any, response: Any) -> Any:
        self._listener.head_monitor.set_home()
        return set_response(response, True, "The head's pose now counts as the enrolled one.")


def main() -> None:
    run_node(SingleMicNode)
