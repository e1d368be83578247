"""Encode separated speech as messages: utterances, each voice's audio, and one stream."""

from typing import Any

import numpy as np
import soxr

from robot_audition.io.messages.audio_decoder import UNSTAMPED_TYPE
from robot_audition.io.messages.output_encoder import Message, OutputEncoder
from robot_audition.io.messages.typestore import PORTAUDIO_TYPE
from robot_audition.io.messages.utterances import UTTERANCE_TOPIC, UTTERANCE_TYPE, encode_utterance
from robot_audition.microphones import Microphones
from robot_audition.separation.separator import FULL_LOOKAHEAD_S, Separator, Voice
from robot_audition.separation.utterances import Utterance, UtteranceSegmenter
from robot_audition.tracking.frame_state import iter_frame_states
from robot_audition.tracking.method import FRAME_S, Frames
from robot_audition.tracking.outputs import NO_ONE, States

TOPICS = {UTTERANCE_TOPIC: UTTERANCE_TYPE, "speech_audio": PORTAUDIO_TYPE}
RATE_HZ = 16_000  # the only rate that whisper_ros takes; `AudioData` cannot state one
CHUNK_LENGTH = 512  # the window of whisper_ros's VAD
PORTAUDIO_FLOAT32 = 1
SWITCH_SILENCE_S = 0.3  # of the stream's speaker, before another takes over


class _SeparatedOutput:
    """One kind of output. Its `processor` runs only while it has a subscriber."""

    def __init__(self, microphones: Microphones, encoder: OutputEncoder) -> None:
        self.processor: Any = None  # has `push`, `take` and `finish`, as a `Separator`
        self._microphones, self._encoder = microphones, encoder

    def is_requested(self) -> bool:
        raise NotImplementedError

    def start_processor(self) -> None:
        raise NotImplementedError

    def push(self, samples: np.ndarray, rate: int, frames: Frames, states: list[States]) -> None:
        self.processor.push(samples, rate, frames, states)

    def encode_results(self, results: list[Any]) -> list[Message]:
        raise NotImplementedError


class _UtteranceOutput(_SeparatedOutput):
    def is_requested(self) -> bool:
        return self._encoder.is_requested(UTTERANCE_TOPIC)

    def start_processor(self) -> None:
        self.processor = UtteranceSegmenter(self._microphones)

    def encode_results(self, results: list[Utterance]) -> list[Message]:
        return [encode_utterance(utterance, self._encoder) for utterance in results]


class _VoiceAudioOutput(_SeparatedOutput):
    """ROS4HRI's `audio` topic of each voice, as mono S16LE."""

    def is_requested(self) -> bool:
        frame = self._encoder.last_frame
        return any(self._find_topics(speaker.id) for speaker in (frame.speakers if frame else ()))

    def start_processor(self) -> None:
        self.processor = Separator(self._microphones)
        self._resamplers: dict[int, soxr.ResampleStream] = {}  # by speaker id

    def encode_results(self, results: list[Voice]) -> list[Message]:
        messages, resamplers = [], {}
        for voice in results:
            speaker_id = voice.speaker.id
            if topics := self._find_topics(speaker_id):
                if speaker_id not in self._resamplers:
                    self._resamplers[speaker_id] = soxr.ResampleStream(voice.rate, RATE_HZ, 1)
                resamplers[speaker_id] = self._resamplers[speaker_id]
                samples = resamplers[speaker_id].resample_chunk(voice.samples)
                fields = {"data": np.rint(samples.clip(-1, 1) * 32767).astype("<i2").view(np.uint8)}
                messages += [Message(topic, UNSTAMPED_TYPE, voice.time, fields) for topic in topics]
        if results:
            self._resamplers = resamplers
        return messages

    def _find_topics(self, speaker_id: int) -> list[str]:
        voice_id = self._encoder.get_voice_id(speaker_id)
        topics = (f"{namespace}/{voice_id}/audio" for namespace in self._encoder.voice_namespaces)
        return list(filter(self._encoder.is_requested, topics))


class _SpeechStreamOutput(_SeparatedOutput):
    """`speech_audio`: one talker at a time, with the pauses that end a recogniser's segments."""

    def is_requested(self) -> bool:
        return self._encoder.is_requested("speech_audio")

    def start_processor(self) -> None:
        self.processor = Separator(self._microphones, FULL_LOOKAHEAD_S)  # keeps first syllables
        self._resampler: soxr.ResampleStream | None = None
        self._buffer = np.zeros(0, np.float32)
        self._speaker_id, self._silence_s = NO_ONE, SWITCH_SILENCE_S

    def push(self, samples: np.ndarray, rate: int, frames: Frames, states: list[States]) -> None:
        super().push(samples, rate, frames, states)
        for frame in (frame for each in states for frame in iter_frame_states(each)):
            speaking = zip(frame.speakers, frame.speaking, strict=True)
            talker_ids = [speaker.id for speaker, probability in speaking if probability > 0.5]
            if self._encoder.gaze_id in talker_ids:
                self._speaker_id = self._encoder.gaze_id
            elif self._silence_s >= SWITCH_SILENCE_S and talker_ids:
                self._speaker_id = talker_ids[0]
            self._silence_s = 0.0 if self._speaker_id in talker_ids else self._silence_s + FRAME_S

    def encode_results(self, results: list[Voice]) -> list[Message]:
        messages = []
        info = {"format": PORTAUDIO_FLOAT32, "channels": 1, "rate": RATE_HZ, "chunk": CHUNK_LENGTH}
        for voice in (voice for voice in results if voice.speaker.id == self._speaker_id):
            self._resampler = self._resampler or soxr.ResampleStream(voice.rate, RATE_HZ, 1)
            time = voice.time - (len(self._buffer) + self._resampler.delay()) / RATE_HZ
            self._buffer = np.append(self._buffer, self._resampler.resample_chunk(voice.samples))
            while len(self._buffer) >= CHUNK_LENGTH:
                chunk, self._buffer = self._buffer[:CHUNK_LENGTH], self._buffer[CHUNK_LENGTH:]
                audio = {"audio_data": {"float32_data": chunk}, "info": info}
                fields = {"header": self._encoder.create_header(time), "audio": audio}
                messages.append(Message("speech_audio", PORTAUDIO_TYPE, time, fields))
                time += CHUNK_LENGTH / RATE_HZ
        return messages


class SeparatedAudioEncoder:
    """Give `push` to a `Tracker` as `on_frames`, and call `take_messages` after each push."""

    def __init__(self, microphones: Microphones, encoder: OutputEncoder) -> None:
        kinds = _UtteranceOutput, _VoiceAudioOutput, _SpeechStreamOutput
        self._outputs = [kind(microphones, encoder) for kind in kinds]

    def push(self, samples: np.ndarray, rate: int, frames: Frames, states: list[States]) -> None:
        for output in self._outputs:
            if not output.is_requested():
                output.processor = None
                continue
            if not output.processor:
                output.start_processor()
            output.push(samples, rate, frames, states)

    def take_messages(self) -> list[Message]:
        running = (output for output in self._outputs if output.processor)
        return [m for output in running for m in output.encode_results(output.processor.take())]

    def finish(self) -> list[Message]:
        """The remaining messages. The next push starts a new stream."""
        messages = []
        for output in self._outputs:
            if output.processor:
                messages += output.encode_results(output.processor.finish())
                output.processor = None
        return messages
