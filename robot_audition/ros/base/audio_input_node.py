"""The base of the nodes that decode audio and head pose messages of any type into `Input`s."""

import time
from collections.abc import Mapping

from rclpy.executors import Executor

from robot_audition.errors import InputError, Problem
from robot_audition.io.messages.audio_decoder import AUDIO_TYPES, INFO_TYPE
from robot_audition.io.messages.head_pose import POSE_TYPES, format_names
from robot_audition.io.messages.input_decoder import BOOL_TYPE, ERROR_CODES, InputDecoder
from robot_audition.io.messages.pose.source_selection import SourceSelector
from robot_audition.ros.base.node import BaseNode
from robot_audition.ros.base.subscription_queue import (
    AUDIO_TOPIC,
    ReceivedMessage,
    SubscriptionQueue,
    create_topic_problem,
    run_callbacks,
)
from robot_audition.settings.input_decoder import InputDecoderSettings
from robot_audition.tracking.inputs import AudioChunk, Input

POSE_TOPICS = {
    "tf": ("/tf_static", "/tf"),
    "imu": ("imu",),
    "pose": ("head_pose",),
    "odometry": ("odom",),
    "joint": ("joint_states",),
}
PLAYBACK_TYPES = {"playback": [*AUDIO_TYPES], "playback_info": [INFO_TYPE]}

DISCOVERY_PERIOD_S = 0.5  # between two queries of the graph, while audio arrives
AUDIO_TIMEOUT_S = 0.5  # past the time at which the next chunk was due
STARTUP_TIMEOUT_S = 2.0  # drivers are often started together with this node
MAX_QUEUE_DELAY_S = 0.5
MAX_SLEEP_S = 0.025  # until the next chunk; it bounds the latency that early audio suffers
ARRIVAL_JITTER_S = 0.0005


def get_input_types(settings: InputDecoderSettings) -> dict[str, list[str]]:
    """The accepted types of each topic that `settings` make use of."""
    sources = set(filter(SourceSelector(settings).needs_source, POSE_TOPICS))
    if sources & {"imu", "odometry"}:  # for the IMU's mounting, or the chain from base to head
        sources.add("tf")
    types = {
        topic: [name for name, type_source in POSE_TYPES.items() if type_source == source]
        for source in sorted(sources)
        for topic in POSE_TOPICS[source]
    }
    return types | {
        "robot_speaking": [BOOL_TYPE],
        "audio_info": [INFO_TYPE],
        AUDIO_TOPIC: [*AUDIO_TYPES],
    }


class AudioInputNode(BaseNode):
    """Subscribes once it spins, which is after a subclass has compiled its kernels."""

    def __init__(self, name: str, extra_types: Mapping[str, list[str]] | None = None) -> None:
        super().__init__(name)
        self.decoder_settings = self.parameters.declare_group(InputDecoderSettings)
        self.decoder = InputDecoder(self.decoder_settings)
        self.diagnostics.error_codes |= ERROR_CODES
        input_types = {**(extra_types or {}), **get_input_types(self.decoder_settings)}
        self._queue = SubscriptionQueue(self, input_types)
        # Times are on the steady clock unless stated.
        self._discovery_time = 0.0
        self._drain_time = time.monotonic()
        self._audio_due_time: float | None = None
        self._wake_time = 0.0  # on the system clock
        self._is_timer_due = self._is_receiving_audio = False
        self._audio_format: tuple[str, int, int] | None = None  # type, channels and rate
        self._max_delay_s = 0.0

    def process_inputs(self, inputs: list[Input]) -> None:
        """Consume the inputs that have arrived. An InputError is reported in diagnostics."""
        raise NotImplementedError

    def on_audio_stopped(self) -> None:
        """Called once, AUDIO_TIMEOUT_S after the audio stops."""

    def spin_once(self, executor: Executor) -> None:
        # The executor waits twice for a message that wakes it, and once for a round of waiting
        # messages. Sleeping until the next chunk is due therefore saves waits.
        time.sleep(min(max(self._wake_time - time.time(), 0.0), MAX_SLEEP_S))
        run_callbacks(executor, condition=self._has_work)
        now = time.monotonic()
        since_drain_s, self._drain_time = now - self._drain_time, now
        self._queue.drain_executor(executor)
        self._process_messages(self._queue.take_messages(), since_drain_s)
        if self._is_timer_due:
            self._is_timer_due = False
            self._check_inputs(now)
            super().on_timer()

    def on_timer(self) -> None:
        # Deferred until after a drain, or a stall of this process would count as an audio timeout.
        self._is_timer_due = True

    def get_problems(self) -> list[Problem]:
        problems = [*self._queue.problems, *self.decoder.get_problems(), *super().get_problems()]
        if self._audio_due_time and self._drain_time > self._audio_due_time + AUDIO_TIMEOUT_S:
            problems.append(self._create_no_audio_problem())
        return problems

    def get_diagnostic_values(self) -> dict[str, object]:
        max_delay_s, self._max_delay_s = self._max_delay_s, 0.0
        audio_format = self._audio_format and "{}, {} channels at {} Hz".format(*self._audio_format)
        return {
            "audio": audio_format or "none",
            "pose_source": self.decoder.pose_source or "none",
            "head_frame": self.decoder.head_frame,
            "longest_wait_s": f"{max_delay_s:.3f}",
        }

    def _has_work(self) -> bool:
        return self._queue.has_audio or self._is_timer_due

    def _check_inputs(self, now: float) -> None:
        if not self._is_receiving_audio or now - self._discovery_time > DISCOVERY_PERIOD_S:
            self._discovery_time = now
            self._queue.discover_publishers()
        if self._audio_due_time is None:
            self._audio_due_time = now + STARTUP_TIMEOUT_S
        if self._is_receiving_audio and now > self._audio_due_time + AUDIO_TIMEOUT_S:
            self._is_receiving_audio = False
            self.on_audio_stopped()

    def _process_messages(self, messages: list[ReceivedMessage], since_drain_s: float) -> None:
        system_time = time.time()
        clock_offset_s = self.get_clock().now().nanoseconds * 1e-9 - system_time
        inputs: list[Input] = []
        for topic, type_name, message, received_time in messages:
            try:
                inputs += self.decoder.push(
                    topic, type_name, message, received_time + clock_offset_s
                )
            except InputError as error:
                self.diagnostics.report_problem(create_topic_problem(topic, error))
        try:
            if inputs:
                self.process_inputs(inputs)
        except InputError as error:
            self.diagnostics.report_problem(create_topic_problem(AUDIO_TOPIC, error))
        if audio := [each for each in messages if each.topic == AUDIO_TOPIC]:
            chunks = [item for item in inputs if isinstance(item, AudioChunk)]
            backlog_s = self._update_audio_status(audio[-1], chunks)
            # Cyclone DDS stamps a message when it is taken, so the backlog is measured as well.
            age_s = system_time - audio[0].received_time
            self._check_delay(max(age_s, min(backlog_s, since_drain_s)))

    def _update_audio_status(self, last: ReceivedMessage, chunks: list[AudioChunk]) -> float:
        """Returns the seconds of audio that arrived after the first of `chunks`."""
        self._is_receiving_audio, self._audio_due_time = True, time.monotonic()
        if not chunks:
            return 0.0
        durations_s = [len(chunk.samples) / chunk.rate for chunk in chunks]
        self._audio_due_time += durations_s[-1]
        self._wake_time = last.received_time + durations_s[-1] + ARRIVAL_JITTER_S
        self._audio_format = last.type_name, chunks[-1].samples.shape[1], chunks[-1].rate
        return sum(durations_s[1:])

    def _check_delay(self, delay_s: float) -> None:
        self._max_delay_s = max(self._max_delay_s, delay_s)
        if delay_s > MAX_QUEUE_DELAY_S:
            message = (
                f"Falling behind: audio waited {delay_s:.1f} s in the queue. Free a core, lower "
                "`speakers_rate_hz` and the other output rates, or replay more slowly."
            )
            self.diagnostics.report_problem(Problem("falling_behind", message))

    def _create_no_audio_problem(self) -> Problem:
        topic = self.resolve_topic_name(AUDIO_TOPIC)
        if self.count_publishers(topic) and self._audio_format:
            advice = "It has stopped: unless a replay is over, check the driver's log."
        elif self.count_publishers(topic):
            advice = "Its publisher sends nothing that arrives: check the driver's log."
        elif candidates := self._find_audio_topics() - {topic}:
            advice = f"Remap `audio` to one of the audio topics: {format_names(candidates)}."
        else:
            advice = "Start the microphones' driver or `capture`, and check ROS_DOMAIN_ID."
        return Problem("no_audio", f"No audio on {topic}. {advice}")

    def _find_audio_topics(self) -> set[str]:
        """The topics that may carry microphone audio."""
        excluded = {publisher.topic_name for publisher in self.publishers}
        excluded.add(self.resolve_topic_name("playback"))
        return {
            name
            for name, types in self.get_topic_names_and_types()
            if set(types) & set(AUDIO_TYPES) and "humans/voices/" not in name
        } - excluded
