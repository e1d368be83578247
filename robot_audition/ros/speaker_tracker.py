"""The `speaker_tracker` node: audio and head pose in; speakers, turns and a gaze target out."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from std_srvs.srv import Trigger

from robot_audition.acoustics.pretrained_speaker_model import load_speaker_model
from robot_audition.errors import Problem
from robot_audition.io.files.seats import read_seats
from robot_audition.io.messages.audio_decoder import UNSTAMPED_TYPE
from robot_audition.io.messages.output_encoder import IS_SPEAKING_TYPE, TOPICS, OutputEncoder
from robot_audition.io.microphone_file import load_microphones
from robot_audition.pipeline.live_enrolment import LiveEnrolment
from robot_audition.ros.base.audio_input_node import PLAYBACK_TYPES, AudioInputNode
from robot_audition.ros.base.messages import import_message_class, is_installed
from robot_audition.ros.base.node import run_node, set_response
from robot_audition.ros.enrolment_services import EnrolmentServices
from robot_audition.ros.hri_publisher import HriPublisher, get_voice_namespaces
from robot_audition.settings.nodes import TrackerNodeSettings
from robot_audition.settings.outputs import OutputSettings
from robot_audition.settings.tracker import TrackerSettings
from robot_audition.tracking.consistency import problem_codes
from robot_audition.tracking.inputs import Input
from robot_audition.tracking.outputs import Speaker, Update
from robot_audition.tracking.preload import preload_tracker
from robot_audition.tracking.tracker import Tracker

NO_POSE_PROBLEM = Problem(
    "no_pose",
    "No head pose has arrived. Remap `imu`, `joint_states`, `head_pose` or `odom`, or publish the "
    "head on TF. If there is no such sensor, set pose_source to none.",
)


class SpeakerTrackerNode(AudioInputNode):
    def __init__(self) -> None:
        super().__init__("speaker_tracker", PLAYBACK_TYPES)
        node_settings = self.parameters.declare_group(TrackerNodeSettings)
        settings = self.parameters.declare_group(TrackerSettings)
        outputs = self.parameters.declare_group(OutputSettings)
        microphones = load_microphones(node_settings.mics)
        seats = read_seats(Path(node_settings.seats).expanduser()) if node_settings.seats else None

        prefix = outputs.frame_prefix or get_frame_prefix(self.get_namespace())
        namespaces = get_voice_namespaces(self, node_settings.global_hri_topics)
        self._encoder = OutputEncoder(
            replace(outputs, frame_prefix=prefix), self.has_subscribers, namespaces
        )
        self._audio_encoder = None
        topics, voice_topics = dict(TOPICS), {"is_speaking": IS_SPEAKING_TYPE}
        if node_settings.separate:
            from robot_audition.io.messages import separated_audio

            self._audio_encoder = separated_audio.SeparatedAudioEncoder(microphones, self._encoder)
            topics |= {t: name for t, name in separated_audio.TOPICS.items() if is_installed(name)}
            # Two packages are named audio_common_msgs, and only one has this field.
            if is_installed(UNSTAMPED_TYPE) and hasattr(
                import_message_class(UNSTAMPED_TYPE), "data"
            ):
                voice_topics["audio"] = UNSTAMPED_TYPE

        model_name = node_settings.speaker_model
        speaker_model = load_speaker_model(model_name, threaded=True) if model_name else None

        self.get_logger().info("Loading the kernels. The first start compiles them.")
        preload_tracker(settings, microphones, seats)
        self._tracker = Tracker(
            settings,
            microphones,
            seats,
            expect_motion=self.decoder_settings.pose_source not in ("auto", "none"),
            on_restart=lambda update, meeting: self._finish_pass(update),
            on_frames=self._audio_encoder.push if self._audio_encoder else None,
            speaker_model=speaker_model,
            keep_history=False,
        )
        self.diagnostics.error_codes |= problem_codes.ERROR_CODES
        self._speakers: tuple[Speaker, ...] = ()
        self._hri = HriPublisher(self, namespaces, voice_topics)
        for topic, type_name in topics.items():
            self.advertise_topic(topic, type_name)
        self.create_service(Trigger, "~/reset", self._on_reset)
        database_directory = node_settings.speaker_db
        enrolment = LiveEnrolment(self._tracker, self._encoder, database_directory, speaker_model)
        EnrolmentServices(self, enrolment)

    def process_inputs(self, inputs: list[Input]) -> None:
        encoder, decoder = self._encoder, self.decoder
        encoder.head_frame, encoder.head_axes = decoder.head_frame, decoder.head_axes
        encoder.position_frame = decoder.position_frame
        encoder.add_inputs(inputs)
        self._publish_update(self._tracker.push(*inputs))

    def on_audio_stopped(self) -> None:
        self.publish_messages(self._encoder.encode_silence())
        self._publish_update(Update(turns=self._tracker.open_turns()))
        if self._audio_encoder:
            self.publish_messages(self._audio_encoder.finish())

    def get_problems(self) -> list[Problem]:
        problems = super().get_problems() + self._tracker.problems() + self._hri.get_problems()
        lacks_pose = self.decoder_settings.pose_source == "auto" and not self.decoder.pose_source
        if lacks_pose and self._encoder.last_frame and not self._tracker.settings.fixed_head:
            problems.append(NO_POSE_PROBLEM)
        return problems

    def get_diagnostic_values(self) -> dict[str, object]:
        values = {"room_frame": self._encoder.room_frame, "speakers": len(self._speakers)}
        return super().get_diagnostic_values() | values

    def close(self) -> None:
        self._finish_pass(self._tracker.finish()[0])
        self.publish_messages(self._encoder.encode_silence())

    def _finish_pass(self, last_update: Update) -> None:
        self._publish_update(last_update)
        if self._audio_encoder:
            self.publish_messages(self._audio_encoder.finish())

    def _publish_update(self, update: Update) -> None:
        self.publish_messages(self._encoder.encode_update(update))
        frame = self._encoder.last_frame
        speakers = frame.speakers if frame else ()
        if update.restarted or speakers != self._speakers:
            self._speakers = speakers
            self._hri.set_voices(self._encoder.get_voice_id(speaker.id) for speaker in speakers)
        if self._audio_encoder:
            self.publish_messages(self._audio_encoder.take_messages())

    def _on_reset(self, _: Any, response: Any) -> Any:
        self.close()
        self._tracker.reset()
        self.decoder.reset()
        self._publish_update(Update(restarted=True))
        return set_response(response, True, "All speakers were removed.")


def get_frame_prefix(namespace: str) -> str:
    """The prefix that makes a robot's TF frames unique: "/fleet/r2" gives "fleet_r2_"."""
    return "".join(f"{part}_" for part in re.findall("[A-Za-z0-9]+", namespace)).lstrip(
        "0123456789_"
    )


def main() -> None:
    run_node(SpeakerTrackerNode)
