"""The `capture` node: a sound card's audio as `robot_audition/Audio`."""

from robot_audition.errors import InputError, Problem
from robot_audition.io.messages.input_encoder import AUDIO_TYPE, encode_audio
from robot_audition.io.sound_card import SoundCard, refresh_devices
from robot_audition.ros.base.node import BaseNode, run_node
from robot_audition.settings.nodes import CaptureSettings

RETRY_PERIOD_S = 2.0  # a USB card may be plugged in late, or again


class CaptureNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("capture")
        self._settings = self.parameters.declare_group(CaptureSettings)
        self._card_problems: list[Problem] = []
        self._card_description = "none"
        self.advertise_topic("audio", AUDIO_TYPE)

    def run_worker(self) -> None:
        while not self.stopping.is_set():
            try:
                self._capture_audio()
            except InputError as error:
                self._card_description, self._card_problems = (
                    "none",
                    [Problem("sound_card", f"{error}.")],
                )
                self.stopping.wait(RETRY_PERIOD_S)
                refresh_devices()

    def get_problems(self) -> list[Problem]:
        return self._card_problems + super().get_problems()

    def get_diagnostic_values(self) -> dict[str, object]:
        return {"card": self._card_description}

    def _capture_audio(self) -> None:
        settings = self._settings
        with SoundCard(settings.device, settings.channels, settings.rate) as card:
            self._card_description, self._card_problems = (
                f"{card.name}, {card.channels} channels at {card.rate} Hz",
                [],
            )
            self.get_logger().info(f"Recording from {self._card_description}")
            for chunk in card.iter_chunks(lambda: self.get_clock().now().nanoseconds * 1e-9):
                if self.stopping.is_set():
                    return
                self.publish_messages([encode_audio(chunk, settings.frame_id)])


def main() -> None:
    run_node(CaptureNode)
