"""Convert utterances and transcripts to and from their messages."""

import math
from typing import Any

import numpy as np

from robot_audition.errors import InputError
from robot_audition.io.messages.input_encoder import encode_audio
from robot_audition.io.messages.output_encoder import Message, OutputEncoder
from robot_audition.io.messages.speaker_poses import Fields, create_spherical_point
from robot_audition.io.messages.stamps import to_seconds, to_stamp
from robot_audition.separation.utterances import Utterance
from robot_audition.tracking.dialogue.transcript import Transcript
from robot_audition.tracking.frame_state import replace_nan
from robot_audition.tracking.inputs import AudioChunk
from robot_audition.tracking.outputs import Speaker

UTTERANCE_TOPIC, UTTERANCE_TYPE = "utterances", "robot_audition/msg/Utterance"
TRANSCRIPT_TOPIC, TRANSCRIPT_TYPE = "transcripts", "robot_audition/msg/Transcript"
RATE_HZ = 16_000
MAX_DURATION_S = 30  # Whisper's window
MAX_PENDING_COUNT = 10_000  # far more utterances than the longest backlog holds


def encode_utterance(utterance: Utterance, encoder: OutputEncoder) -> Message:
    range_m = replace_nan(utterance.range, encoder.settings.distance_m)
    chunk = AudioChunk(utterance.samples[:, None], utterance.rate, utterance.time)
    fields = encoder.encode_identity(utterance.speaker) | {
        "header": encoder.create_header(utterance.end),
        "start": to_stamp(utterance.start),
        "position": create_spherical_point(utterance.azimuth, utterance.elevation, range_m),
        "range": utterance.range,
        "facing_probability": utterance.facing,
        "audio": encode_audio(chunk, encoder.room_frame).fields,
    }
    return Message(UTTERANCE_TOPIC, UTTERANCE_TYPE, utterance.end, fields)


class TranscriptEncoder:
    """Keeps the fields of each `Utterance` message until its transcript is ready."""

    def __init__(self) -> None:
        self._pending: dict[tuple[int, float], Fields] = {}  # by speaker id and start, in order

    def decode_utterance(self, message: Any) -> Utterance:
        audio, point = message.audio, message.position
        samples = np.array(audio.samples, np.float32)
        if (audio.rate, audio.channels) != (RATE_HZ, 1):
            raise InputError(
                f"An utterance has rate={audio.rate} and channels={audio.channels}: "
                f"expected {RATE_HZ} and 1"
            )
        if not 0 < len(samples) <= MAX_DURATION_S * RATE_HZ or not np.isfinite(samples).all():
            raise InputError(
                f"An utterance has {len(samples)} samples: expected 1 to "
                f"{MAX_DURATION_S * RATE_HZ}, all finite"
            )
        start, end = to_seconds(message.start), to_seconds(message.header.stamp)
        copied = ("id", "name", "voice_id", "range", "facing_probability")
        self._pending[message.id, start] = {name: getattr(message, name) for name in copied} | {
            "header": {
                "stamp": _copy_stamp(message.header.stamp),
                "frame_id": message.header.frame_id,
            },
            "start": _copy_stamp(message.start),
            "position": {"x": point.x, "y": point.y, "z": point.z},
        }
        # The oldest entries are evicted, since a dropped or empty utterance has no transcript.
        if len(self._pending) > MAX_PENDING_COUNT:
            del self._pending[next(iter(self._pending))]
        return Utterance(
            speaker=Speaker(message.id, message.name),
            start=start,
            end=end,
            azimuth=math.atan2(point.y, point.x),
            elevation=math.atan2(point.z, math.hypot(point.x, point.y)),
            range=message.range,
            facing=message.facing_probability,
            head_position=np.full(3, np.nan),
            samples=samples,
            rate=RATE_HZ,
            time=to_seconds(audio.header.stamp),
        )

    def encode_transcript(self, transcript: Transcript) -> Message:
        fields = self._pending[transcript.speaker.id, transcript.start]
        text = {"text": transcript.text, "language": transcript.language}
        return Message(TRANSCRIPT_TOPIC, TRANSCRIPT_TYPE, transcript.end, fields | text)


def _copy_stamp(stamp: Any) -> Fields:
    return {"sec": stamp.sec, "nanosec": stamp.nanosec}
