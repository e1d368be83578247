"""The recent speech segments, with their embeddings' statistics and their speakers' ids."""

import numpy as np

from robot_audition.tracking.default.filter_state import NO_INDEX, SEGMENT_END
from robot_audition.tracking.default.speakers.association_score import (
    BETWEEN,
    CHANNEL,
    LABELED_SEGMENT,
    MODEL_ROW_COUNT,
    OFFSET,
    improve_labels,
)
from robot_audition.tracking.default.speakers.voice_model import PRECISION, WEIGHTED_SUM, VoiceModel

MAX_SEGMENTS = 200  # about a quarter of an hour of talk, within which labels can still change
RETIRED_SEGMENTS = 40  # at a time
MAX_VOICES = 64  # remembered, so that someone who returns gets their id back
EVENT_FIELDS = [name for name in LABELED_SEGMENT.names or () if name not in ("label", "previous")]


class SegmentStore:
    def __init__(self, priors: np.ndarray, seat_count: int) -> None:
        self._priors, self._seat_count = priors, seat_count
        self.segments = np.zeros(0, LABELED_SEGMENT)
        self.statistics = np.zeros((0, 2, 1))
        self.voice_model: VoiceModel | None = None
        self.next_label = seat_count
        self._indices: dict[int, int] = {}  # by serial
        self._model = np.zeros((MODEL_ROW_COUNT, 1))

    def set_voice_model(self, voice_model: VoiceModel) -> None:
        self.voice_model, length = voice_model, len(voice_model.between_variance)
        self.statistics = np.zeros((len(self.segments), 2, length))
        self._model = np.zeros((MODEL_ROW_COUNT, length))
        self._model[[BETWEEN, CHANNEL]] = voice_model[:2]

    def get_index(self, serial: int) -> int | None:
        return self._indices.get(serial)

    def update_segment(self, event: np.ndarray) -> int:
        """Store a (1,) array of `filter_state.SEGMENT`, and return its index.

        A new segment takes the label of the one before it on its track, or else an unused one.
        """
        serial, track = int(event["serial"][0]), int(event["track"][0])
        if serial not in self._indices:
            self._indices[serial] = len(self.segments)
            self.segments = np.concatenate(
                [self.segments, np.zeros(1, LABELED_SEGMENT)], dtype=LABELED_SEGMENT
            )
            self.statistics = np.concatenate(
                [self.statistics, np.zeros((1, *self.statistics.shape[1:]))]
            )
            self.segments["label"][-1] = self.next_label
        index = self._indices[serial]
        is_moved = self.segments["track_serial"][index] != event["track_serial"][0]
        self.segments[EVENT_FIELDS][index : index + 1] = event[EVENT_FIELDS]
        if is_moved:
            self.link_segments()
            labels, previous = self.segments["label"], self.segments["previous"][index]
            labels[index] = (
                track
                if track < self._seat_count
                else labels[index if previous == NO_INDEX else previous]
            )
        # A stationary source's earlier segments follow its track, whose side may have changed.
        segment, segments = self.segments[index], self.segments
        previous = segment["previous"]
        if not segment["is_walking"] and previous != NO_INDEX and event["kind"][0] == SEGMENT_END:
            is_same = (segments["track_serial"] == segment["track_serial"]) & (
                segments["position"] == segment["position"]
            ).all(axis=1)
            segments["azimuths"][is_same], segments["mirror_log_odds"][is_same] = (
                segment["azimuths"],
                segment["mirror_log_odds"],
            )
        return index

    def improve_labels(self, focus: int) -> None:
        """Apply the best change of labels that involves segment `focus`."""
        labels = self.segments["label"]
        used = np.unique(np.append(labels, np.arange(self._seat_count)))
        candidates = np.append(used, max(self.next_label, used[-1] + 1))
        weight = (
            self.voice_model.weight * self._priors["voice_weight"][0] if self.voice_model else 0.0
        )
        arguments = self.segments, self.statistics, self._model, weight, self._seat_count
        improve_labels(self._priors, *arguments, candidates, focus)
        self.next_label = max(self.next_label, int(labels.max()) + 1)

    def pool_statistics(self, groups: np.ndarray) -> np.ndarray:
        """Sum the statistics of the segments that each row of the boolean `groups` selects."""
        return np.tensordot(groups.astype(float), self.statistics, 1)

    def pool_voices(self, groups: np.ndarray) -> np.ndarray:
        """The same, without the room's offset."""
        pooled = self.pool_statistics(groups)
        pooled[:, WEIGHTED_SUM] -= pooled[:, PRECISION] * self._model[OFFSET]
        return pooled

    def estimate_offset(self) -> None:
        """Update the offset that the room and the rig add to every embedding."""
        if model := self.voice_model:
            labels = self.segments["label"]
            pooled = self.pool_statistics(np.unique(labels)[:, None] == labels)
            pooled /= 1 + (model.between_variance + model.channel_variance) * pooled[:, :1]
            total = pooled.sum(axis=0)
            self._model[OFFSET] = total[WEIGHTED_SUM] / (
                total[PRECISION] + 1 / model.offset_variance
            )

    def retire_segments(self, open_serials: set[int]) -> np.ndarray:
        """Remove and return the oldest segments if there are too many. Their voices are kept."""
        if len(self.segments) <= MAX_SEGMENTS:
            return self.segments[:0]
        labels, is_kept = self.segments["label"], np.ones(len(self.segments), bool)
        voice_count = len(np.unique(labels))
        for index in range(len(labels) - MAX_SEGMENTS // 4):
            later = index + 1 + np.flatnonzero(labels[index + 1 :] == labels[index])
            if self.segments["serial"][index] in open_serials or not (
                len(later) or voice_count > MAX_VOICES
            ):
                continue
            self.statistics[later[:1]] += self.statistics[index]
            is_kept[index], voice_count = False, voice_count - (len(later) == 0)
            if np.count_nonzero(~is_kept) == RETIRED_SEGMENTS:
                break
        retired = self.segments[~is_kept]
        self.keep_segments(is_kept)
        return retired

    def keep_segments(self, is_kept: np.ndarray) -> None:
        self.segments, self.statistics = self.segments[is_kept], self.statistics[is_kept]
        self._indices = {
            serial: index for index, serial in enumerate(self.segments["serial"].tolist())
        }
        self.link_segments()

    def link_segments(self) -> None:
        latest: dict[int, int] = {}
        for index, track_serial in enumerate(self.segments["track_serial"].tolist()):
            self.segments["previous"][index] = latest.get(track_serial, NO_INDEX)
            latest[track_serial] = index
