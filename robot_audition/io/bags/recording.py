"""A bag as the tracker's inputs, through the same decoder as the node's."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from robot_audition.errors import InputError, Problem
from robot_audition.io.bags import topics as bag_topics
from robot_audition.io.bags.reader import BagReader
from robot_audition.io.files.audio_file import BLOCK_S
from robot_audition.io.messages.head_pose import POSE_TYPES, format_names
from robot_audition.io.messages.input_decoder import (
    ERROR_CODES,
    PLAYBACK_INFO_TOPIC,
    PLAYBACK_TOPIC,
    InputDecoder,
)
from robot_audition.io.messages.pose.samples import DecodedItem, merge_pose_samples
from robot_audition.io.messages.pose.source_selection import SOURCES, SourceSelector
from robot_audition.settings.input_decoder import BagSettings
from robot_audition.tracking.inputs import AudioChunk, Input

PROBE_DURATION_S = 10.0  # after the first audio; shows the clocks and the usable pose sources
# With several pose sources, the probe reads on until it has compared them on a few rotations.
PROBE_ROTATION_COUNT, MAX_PROBE_DURATION_S = 5, 300.0
MAX_BATCH_SIZE = 10_000  # bounds memory where a bag has poses but no audio
MAX_STATIC_TF_MESSAGES = 1_000  # one for each publisher, unless one keeps repeating itself
MAX_PROBLEMS = 10


class BagRecording:
    def __init__(self, bag: BagReader, settings: BagSettings) -> None:
        self._bag = bag
        self.duration = bag.end - bag.start
        self.pose_step_s = 0.0
        self.audio_topic = bag_topics.find_audio_topic(bag, settings)
        self._first_errors: dict[str, str] = {}  # by topic
        self._error_counts: Counter[str] = Counter()

        info = bag_topics.find_info_topics(bag, self.audio_topic)
        self._decoder_topics: dict[str, str] = {}  # the decoder knows playback by its name
        if bag_topics.filter_by_base_name([self.audio_topic], PLAYBACK_TOPIC):
            self._decoder_topics = dict.fromkeys(info, "audio_info") | {self.audio_topic: "audio"}
        for topic in bag_topics.find_playback_topics(bag, settings):
            playback_info = bag_topics.find_info_topics(bag, topic, excluded=info)
            self._decoder_topics |= dict.fromkeys(playback_info, PLAYBACK_INFO_TOPIC)
            self._decoder_topics[topic] = PLAYBACK_TOPIC
            info += playback_info
        self._topics = {self.audio_topic, *self._decoder_topics, *info}
        self._topics.update(bag_topics.find_robot_speaking_topics(bag, settings))

        # A node would have these from before the recording began, or within seconds.
        static = [t for t in bag_topics.find_pose_topics(bag, "tf") if t.endswith("tf_static")]
        self._latched: list[tuple[str, float, bytes]] = []
        if static:
            self._latched += islice(bag.iter_raw_messages(static), MAX_STATIC_TF_MESSAGES)
        for topic in info:
            self._latched += islice(bag.iter_raw_messages([topic]), 1)

        self._probe: InputDecoder | None = None
        self.settings, self.pose = self._select_pose_source(settings)
        self.problems: list[Problem] = bag.problems

    def batches(self) -> Iterator[list[Input]]:
        self._first_errors.clear()
        self._error_counts.clear()
        decoder, batch, duration_s = self._create_decoder(self.settings), [], 0.0
        for topic, time, data in self._bag.iter_raw_messages(self._topics):
            for item in self._decode_message(decoder, topic, time, data):
                batch.append(item)
                if isinstance(item, AudioChunk):
                    duration_s += len(item.samples) / item.rate
            if problem := decoder.rate_check.problem:
                raise InputError(f"{self._bag.path}, {self.audio_topic}: {problem.message}")
            if duration_s >= BLOCK_S or len(batch) >= MAX_BATCH_SIZE:
                yield merge_pose_samples(batch)
                batch, duration_s = [], 0.0
        yield merge_pose_samples(batch)
        self.problems = self._bag.problems + decoder.get_problems()
        for topic, error in islice(self._first_errors.items(), MAX_PROBLEMS):
            count = self._error_counts[topic]
            message = f"{count} of the messages on {topic} were skipped. {error}."
            self.problems.append(Problem("bad_message", message))

    def _create_decoder(self, settings: BagSettings) -> InputDecoder:
        decoder = InputDecoder(settings)
        if self._probe:
            decoder.copy_findings(self._probe)
        for record in self._latched:
            self._decode_message(decoder, *record)
        return decoder

    def _decode_message(
        self, decoder: InputDecoder, topic: str, time: float, data: bytes
    ) -> list[DecodedItem]:
        try:
            message = self._bag.deserialize_message(topic, data)
            decoder_topic = self._decoder_topics.get(topic, topic)
            return decoder.decode_items(decoder_topic, self._bag.topics[topic].type, message, time)
        except InputError as error:
            self._first_errors.setdefault(topic, str(error))
            self._error_counts[topic] += 1
            return []

    def _select_pose_source(self, settings: BagSettings) -> tuple[BagSettings, str | None]:
        """Fix the sources for the whole bag. Returns the settings, and a description of them."""
        bag = self._bag
        topics = {source: bag_topics.find_pose_topics(bag, source) for source in SOURCES}
        topics["odometry"] = bag_topics.find_odometry_topics(bag, settings)
        requested = SourceSelector(settings).requested
        if settings.pose_topic and requested != "none":
            types = bag_topics.list_pose_types(SOURCES if requested == "auto" else [requested])
            topic = bag_topics.resolve_topic_name(bag, settings.pose_topic, types, "pose")
            given = POSE_TYPES[bag.topics[topic].type]
            topics[given] = [topic]
            if requested == "auto":
                settings, requested = replace(settings, pose_source=given), given
        for name, flag in (requested, "pose"), (settings.position_source, "position"):
            if name in topics and not topics[name] and requested != "none":
                raise InputError(f"{bag.path} has no {name} topic: choose another --{flag}-source")

        self._probe = probe = self._probe_bag(settings, topics)
        self.head_frame, self.head_axes = probe.head_frame, probe.head_axes
        self.position_frame = probe.position_frame
        source = probe.pose_source or self._find_late_source(probe, requested, topics)
        if not source:
            return replace(settings, pose_source="none"), None
        position_source = probe.selector.position_source or settings.position_source
        for used, flag in (source, "pose"), (position_source, "odometry"):
            if used in ("imu", "pose", "odometry") and len(topics[used]) > 1:
                raise InputError(
                    f"{bag.path} has {len(topics[used])} {used} topics, "
                    f"{format_names(topics[used])}: choose the head's with --{flag}-topic"
                )
        settings = replace(
            settings,
            pose_source=source if requested == "auto" else settings.pose_source,
            position_source=position_source if position_source != "pose" else "auto",
            head_frame=probe.head_frame,
        )
        self._topics |= _list_needed_topics(SourceSelector(settings), topics)
        description = f"{settings.pose_source} from {format_names(topics[source])}"
        if position_source in topics and position_source != source:
            description += f", position from {format_names(topics[position_source])}"
        return settings, description

    def _find_late_source(
        self, probe: InputDecoder, requested: str, topics: dict[str, list[str]]
    ) -> str | None:
        """Return a source that gave nothing to the probe, but may start later."""
        available = [s for s in SOURCES if topics[s] and requested in ("auto", s)]
        errors = [problem for problem in probe.get_problems() if problem.code in ERROR_CODES]
        errors = [problem for problem in errors if "audio" not in problem.code]
        if available and errors:
            fix = "Without a pose, use --pose-source none."
            raise InputError(f"{self._bag.path}: {errors[0].message} {fix}")
        # TF and joints must prove that they include the head.
        return next((s for s in available if s == requested or s not in ("tf", "joint")), None)

    def _probe_bag(self, settings: BagSettings, topics: dict[str, list[str]]) -> InputDecoder:
        """Decode the start, for the audio's format, the clock offsets and the usable sources."""
        decoder = self._create_decoder(settings)
        pose_topics = _list_needed_topics(decoder.selector, topics)
        monitor, is_audio_probed = decoder.selector.monitor, False
        chunk_times: list[tuple[float, float, float]] = []  # arrival, stamp and duration
        for topic, time, data in self._bag.iter_raw_messages(self._topics | pose_topics):
            if not is_audio_probed or topic in pose_topics:
                for item in self._decode_message(decoder, topic, time, data):
                    if isinstance(item, AudioChunk):
                        if not chunk_times:
                            self.rate, self.channels = item.rate, item.samples.shape[1]
                        chunk_times.append((time, item.time or 0.0, len(item.samples) / item.rate))
            elapsed_s = time - chunk_times[0][0] if chunk_times else 0.0
            is_audio_probed = elapsed_s > PROBE_DURATION_S or len(chunk_times) > MAX_BATCH_SIZE
            is_compared = monitor.source_count < 2 or monitor.rotation_count >= PROBE_ROTATION_COUNT
            if is_audio_probed and (is_compared or elapsed_s > MAX_PROBE_DURATION_S):
                break
            if not chunk_times and self._error_counts[self.audio_topic] > MAX_BATCH_SIZE:
                break
        if not chunk_times:
            reasons = [error for t, error in self._first_errors.items() if t in self._topics]
            reasons += [problem.message for problem in decoder.get_problems()]
            reason = reasons[0] if reasons else "its messages are empty"
            raise InputError(f"{self._bag.path}, {self.audio_topic}: {reason}")
        # A loop recorded in simulated time has its passes at the same times, so sorting by time
        # interleaves them. Then there is more audio than either clock's span can hold.
        arrivals, stamps, durations = zip(*chunk_times, strict=True)
        span_s = max(max(arrivals) - min(arrivals), max(stamps) - min(stamps)) + max(durations)
        self._bag.as_written = sum(durations) > 1.5 * span_s
        return decoder


def _list_needed_topics(selector: SourceSelector, topics: dict[str, list[str]]) -> set[str]:
    """TF and joints may be spread over topics. Of the other sources, only the first is read."""
    sources = {source for source in SOURCES if topics[source] and selector.needs_source(source)}
    if "odometry" not in sources and selector.requested not in ("auto", "joint"):
        sources.discard("joint")
    if sources & {"imu", "odometry"}:
        sources.add("tf")  # for the way to the head
    return {t for s in sources for t in (topics[s] if s in ("tf", "joint") else topics[s][:1])}
