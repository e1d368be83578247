"""Decode ROS messages into the tracker's inputs. The node and the bag reader share it."""

import math
from dataclasses import dataclass, field
from typing import Any, Self

from robot_audition.errors import InputError, Problem
from robot_audition.io.messages.audio_decoder import (
    AUDIO_TYPES,
    BYTE_TYPES,
    INFO_TYPE,
    AudioDecoder,
)
from robot_audition.io.messages.head_pose import POSE_TYPES, HeadPoseDecoder
from robot_audition.io.messages.output_encoder import ROOM_FRAME
from robot_audition.io.messages.pose.clock_offset import ClockOffsetEstimator
from robot_audition.io.messages.pose.samples import DecodedItem, merge_pose_samples
from robot_audition.io.messages.pose.source_selection import SourceSelector
from robot_audition.io.messages.pose.tf_tree import MAX_FRAMES, TfTree
from robot_audition.io.messages.rate_check import SampleRateCheck
from robot_audition.io.messages.stamps import to_seconds
from robot_audition.io.rotations import Quaternion, parse_quaternion, parse_translation
from robot_audition.settings.input_decoder import InputDecoderSettings
from robot_audition.tracking.inputs import AudioChunk, Input, Playback, RobotSpeaking
from robot_audition.tracking.stream.audio_clock import JUMP_BACK_S

BOOL_TYPE = "std_msgs/msg/Bool"
PLAYBACK_TOPIC, PLAYBACK_INFO_TOPIC = "playback", "playback_info"  # in any namespace
# The problems that keep an input from the tracker. The others report a correction.
ERROR_CODES = frozenset(["no_audio_info", "wrong_audio_rate", "no_transform", "no_neck_joint"])

MAX_TIMESTAMP_JUMP_S = 3600.0  # by which a timestamp may advance more than the arrival time
CLOCK_RESET_JUMP_COUNT = 20  # so many consecutive jumps mean that the publisher's clock was set
MAX_AUDIO_AGE_S = 1.0  # past the next chunk's due time; older audio says nothing about the clocks
PLAYBACK_LEAD_RANGE_S = (-1.0, 10.0)  # of a timestamp over its arrival; else it is another clock's


@dataclass
class _TimestampHistory:
    """The latest timestamp of a topic, or of a TF link."""

    source: str  # a pose source, or "audio"
    stamp: float
    arrival: float
    clock: ClockOffsetEstimator = field(default_factory=ClockOffsetEstimator)
    jump_count: int = 0
    first_message: Any = None  # one with a timestamp of zero, until the second explains it


class InputDecoder:
    def __init__(self, settings: InputDecoderSettings) -> None:
        self.rate_check = SampleRateCheck()
        self._settings = settings
        self._audio = AudioDecoder(
            settings.audio_rate, settings.audio_channels, settings.audio_format
        )
        self._playback = AudioDecoder(settings.playback_rate, 1, None)
        self._tree = TfTree()
        self._pose = HeadPoseDecoder(settings, self._tree)
        self._histories: dict[str, _TimestampHistory] = {}  # by topic, or by a TF link's name
        self._initial_offsets_s: dict[str, float] = {}
        self._audio_lag_s = 0.0  # of the latest chunk's arrival behind its end
        self._audio_expiry = -math.inf  # the arrival time until which that lag is current

    @property
    def head_frame(self) -> str:
        return self._pose.frame

    @property
    def head_axes(self) -> Quaternion:
        """The upright head's orientation in `head_frame`; the identity for a REP-103 frame."""
        return self._pose.head_axes

    @property
    def selector(self) -> SourceSelector:
        return self._pose.selector

    @property
    def pose_source(self) -> str | None:
        """The source of the head's orientation so far."""
        return self.selector.source

    @property
    def position_frame(self) -> str:
        """The frame of the `Position` inputs; empty before the first."""
        return self.selector.position_frame

    def push(self, topic: str, type_name: str, message: Any, arrival: float) -> list[Input]:
        """Decode a message that arrived at `arrival` seconds.

        An invalid message raises InputError and leaves the decoder usable.
        """
        return merge_pose_samples(self.decode_items(topic, type_name, message, arrival))

    def decode_items(
        self, topic: str, type_name: str, message: Any, arrival: float
    ) -> list[DecodedItem]:
        """As `push`, for a caller that merges the samples of many messages, which costs less."""
        if POSE_TYPES.get(type_name) == "tf":
            return self._decode_tf(topic, message, arrival)
        if type_name == BOOL_TYPE:
            return [RobotSpeaking(self._to_audio_time(arrival), bool(message.data))]
        if type_name != INFO_TYPE and type_name not in AUDIO_TYPES and type_name not in POSE_TYPES:
            raise InputError(f"{topic} has the type {type_name}, which holds no audio or pose")
        if topic.rpartition("/")[2] in (PLAYBACK_TOPIC, PLAYBACK_INFO_TOPIC):
            return self._decode_playback(type_name, message, arrival)
        if type_name == INFO_TYPE:
            return list(self._audio.set_audio_info(message))
        if not hasattr(message, "header"):
            return self._decode_audio(type_name, message, None, arrival)

        # A timestamp of zero is either unset, or the start of simulated time. The next one tells.
        stamp, history = to_seconds(message.header.stamp), self._histories.get(topic)
        if not history:
            history = self._create_history(
                topic, POSE_TYPES.get(type_name, "audio"), stamp, arrival
            )
            if not stamp and arrival > JUMP_BACK_S:
                history.first_message = message
                return []
            return self._decode_stamped(history, type_name, message, stamp, arrival)
        is_stamped, first_arrival = bool(stamp or history.stamp), history.arrival
        first, history.first_message = history.first_message, None
        if type_name in POSE_TYPES and stamp < history.stamp - JUMP_BACK_S:
            self._pose.reset_filters()
        self._update_history(topic, history, stamp, arrival)
        items = []
        if first is not None and stamp < MAX_TIMESTAMP_JUMP_S:
            first_stamp = 0.0 if is_stamped else None
            items = self._decode_stamped(history, type_name, first, first_stamp, first_arrival)
        known_stamp = stamp if is_stamped else None
        return items + self._decode_stamped(history, type_name, message, known_stamp, arrival)

    def get_problems(self) -> list[Problem]:
        """Return what now keeps an input from the tracker, and what is being corrected."""
        problems = [self.rate_check.problem] if self.rate_check.problem else []
        if self._audio.needs_audio_info:
            message = (
                "Audio arrives, but no AudioInfo gives its format: publish audio_info beside it, "
                "or set audio_rate and audio_channels."
            )
            problems.append(Problem("no_audio_info", message))
        if self._playback.needs_audio_info:
            message = (
                "Playback arrives, but no AudioInfo gives its format: publish playback_info beside "
                "it, or set playback_rate."
            )
            problems.append(Problem("no_playback_info", message))
        return problems + self._pose.get_problems() + self._get_clock_problems()

    def reset(self) -> None:
        """Discard the motion so far. Static transforms, formats and clock offsets stay."""
        self._tree.clear_dynamic_links()
        previous, self._pose = self._pose, HeadPoseDecoder(self._settings, self._tree)
        self._pose.audio_frame = previous.audio_frame
        self.selector.monitor.miss_counts = previous.selector.monitor.miss_counts
        self._initial_offsets_s = {name: h.clock.offset_s for name, h in self._histories.items()}
        self._histories.clear()

    def copy_findings(self, probe: Self) -> None:
        """Start with what `probe` learned from the start of the same messages."""
        self.selector.monitor.miss_counts = probe.selector.monitor.miss_counts.copy()
        self._initial_offsets_s = {
            name: history.clock.first_offset_s or 0.0 for name, history in probe._histories.items()
        }

    def _decode_stamped(
        self,
        history: _TimestampHistory,
        type_name: str,
        message: Any,
        stamp: float | None,
        arrival: float,
    ) -> list[DecodedItem]:
        if history.source == "audio":
            self._pose.audio_frame = message.header.frame_id.lstrip("/")
            return self._decode_audio(type_name, message, stamp, arrival)
        time = self._to_audio_time(arrival) if stamp is None else self._align_stamp(history, stamp)
        return list(self._pose.decode_message(history.source, message, time, arrival))

    def _decode_audio(
        self, type_name: str, message: Any, stamp: float | None, arrival: float
    ) -> list[DecodedItem]:
        chunks = self._audio.decode_message(type_name, message, stamp, arrival)
        if not chunks:
            return []
        chunk = chunks[-1]
        self.rate_check.add_chunk(
            chunk, arrival if stamp is None else stamp, type_name not in BYTE_TYPES
        )
        if self.rate_check.problem:
            return []
        duration_s = len(chunk.samples) / chunk.rate
        end_time = (chunk.time or 0.0) + duration_s
        self._audio_lag_s = arrival - end_time
        self._audio_expiry = arrival + duration_s + MAX_AUDIO_AGE_S
        return [*self._pose.decode_static_tf(end_time, arrival), *chunks]

    def _decode_playback(self, type_name: str, message: Any, arrival: float) -> list[DecodedItem]:
        chunks: list[AudioChunk]
        if type_name == INFO_TYPE:
            chunks = self._playback.set_audio_info(message)
        else:
            # The full lag errs on the early side, as the echo canceller's reference must.
            time = arrival - self._audio_lag_s
            stamp = to_seconds(message.header.stamp) if hasattr(message, "header") else math.nan
            if PLAYBACK_LEAD_RANGE_S[0] < stamp - time < PLAYBACK_LEAD_RANGE_S[1]:
                time = stamp
            chunks = self._playback.decode_message(type_name, message, time, arrival)
        return [Playback(chunk.samples.mean(axis=1), chunk.rate, chunk.time) for chunk in chunks]

    def _decode_tf(self, topic: str, message: Any, arrival: float) -> list[DecodedItem]:
        if len(message.transforms) > MAX_FRAMES:
            raise InputError(f"{topic} holds over {MAX_FRAMES} transforms: check its publisher")
        is_static, last_error, has_changed = topic.endswith("tf_static"), None, False
        for link in message.transforms:
            parent, child = link.header.frame_id, link.child_frame_id
            if parent.endswith(ROOM_FRAME) or child.endswith(ROOM_FRAME):
                continue  # the tracker's own output, which comes back on the same topic
            has_changed = True
            time = stamp = to_seconds(link.header.stamp)
            name = _format_link_name(child)
            try:
                rotation = parse_quaternion(link.transform.rotation, name)
                translation = parse_translation(link.transform.translation, name)
                history = None if is_static else self._histories.get(name)
                if history:
                    self._update_history(name, history, stamp, arrival)
                    time = self._align_stamp(history, stamp)
                elif not is_static:
                    time += self._initial_offsets_s.get(name, 0.0)
                self._tree.add_transform(parent, child, time, rotation, is_static, translation)
                if not is_static and not history:  # only now, so that the tree bounds their number
                    self._create_history(name, "tf", stamp, arrival)
            except InputError as error:  # one invalid link does not affect the others
                last_error = error
        if last_error:  # the samples that this message completes come with the next
            raise last_error
        return list(self._pose.decode_tf(arrival)) if has_changed and not is_static else []

    def _to_audio_time(self, arrival: float) -> float:
        """Time an unstamped message, also in a replay whose arrivals are on another clock."""
        return arrival - self._audio_lag_s if abs(self._audio_lag_s) > JUMP_BACK_S else arrival

    def _align_stamp(self, history: _TimestampHistory, stamp: float) -> float:
        if history.arrival < self._audio_expiry and self._settings.align_clocks:
            history.clock.add_lags(history.arrival, history.arrival - stamp, self._audio_lag_s)
        return stamp + history.clock.offset_s

    def _create_history(
        self, name: str, source: str, stamp: float, arrival: float
    ) -> _TimestampHistory:
        clock = ClockOffsetEstimator(self._initial_offsets_s.get(name, 0.0))
        history = self._histories[name] = _TimestampHistory(source, stamp, arrival, clock)
        return history

    def _update_history(
        self, name: str, history: _TimestampHistory, stamp: float, arrival: float
    ) -> None:
        jump_s = stamp - history.stamp - max(arrival - history.arrival, 0)
        is_outlier = jump_s > MAX_TIMESTAMP_JUMP_S and history.stamp
        if is_outlier and history.jump_count < CLOCK_RESET_JUMP_COUNT:
            history.jump_count += 1
            raise InputError(
                f"{name} has a stamp {jump_s / 3600:.1f} hours ahead: check its publisher's clock"
            )
        history.stamp, history.arrival, history.jump_count = stamp, arrival, 0

    def _get_clock_problems(self) -> list[Problem]:
        chain = self._pose.find_room_chain()
        link_names = {_format_link_name(link.child) for link in chain.moving} if chain else set()
        used_sources = self.selector.source, self.selector.position_source
        for name, history in self._histories.items():
            is_used = history.source in used_sources and (
                history.source != "tf" or name in link_names
            )
            if is_used and (offset_s := history.clock.offset_s):
                message = (
                    f"{name} is stamped {abs(offset_s):.1f} s "
                    f"{'behind' if offset_s > 0 else 'ahead of'} the audio, so its arrival times "
                    "were used to align it: stamp both by one clock, or if one really arrives "
                    "that late, turn off align_clocks."
                )
                return [Problem("pose_clock", message)]
        return []


def _format_link_name(child: str) -> str:
    return f"The transform to {child.lstrip('/')[:60]!r}"
