"""The `transcriber` node: utterances in, speaker-labelled text out."""

from typing import Any

from robot_audition.errors import InputError, Problem
from robot_audition.io.messages.utterances import (
    TRANSCRIPT_TOPIC,
    TRANSCRIPT_TYPE,
    UTTERANCE_TOPIC,
    UTTERANCE_TYPE,
    TranscriptEncoder,
)
from robot_audition.io.transcription import DEFAULT_WHISPER_MODEL, Transcriber, TranscriptionWorker
from robot_audition.ros.base.messages import import_message_class
from robot_audition.ros.base.node import BaseNode, run_node
from robot_audition.ros.base.subscription_queue import create_topic_problem
from robot_audition.settings.nodes import TranscriberSettings

QUEUE_DEPTH = 50


class TranscriberNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("transcriber")
        settings = self.parameters.declare_group(TranscriberSettings)
        self._model_name = settings.whisper_model or DEFAULT_WHISPER_MODEL
        self.get_logger().info(f"Loading {self._model_name}. The first start downloads it.")
        transcriber = Transcriber(self._model_name, settings.language)
        self._worker = TranscriptionWorker(transcriber, settings.max_backlog_s)
        self._encoder = TranscriptEncoder()
        self.advertise_topic(TRANSCRIPT_TOPIC, TRANSCRIPT_TYPE)
        utterance_class = import_message_class(UTTERANCE_TYPE)
        self.create_subscription(utterance_class, UTTERANCE_TOPIC, self._on_utterance, QUEUE_DEPTH)

    def on_timer(self) -> None:
        self.publish_messages(map(self._encoder.encode_transcript, self._worker.take()))
        super().on_timer()

    def get_problems(self) -> list[Problem]:
        problems = super().get_problems() + self._worker.get_problems()
        if not self.count_publishers(topic := self.resolve_topic_name(UTTERANCE_TOPIC)):
            message = f"{topic} has no publisher: start the tracker with separate:=true."
            problems.append(Problem("no_utterances", message))
        return problems

    def get_diagnostic_values(self) -> dict[str, object]:
        return {
            "whisper_model": self._model_name,
            "backlog_s": f"{self._worker.backlog_s:.1f}",
            "dropped_utterances": self._worker.dropped_count,
        }

    def close(self) -> None:
        self._worker.close()

    def _on_utterance(self, message: Any) -> None:
        try:
            self._worker.submit(self._encoder.decode_utterance(message))
        except InputError as error:
            self.diagnostics.report_problem(create_topic_problem(UTTERANCE_TOPIC, error))


def main() -> None:
    run_node(TranscriberNode)
