"""The embedding of each speech segment, from the built-in network or a pretrained model."""

from collections.abc import Iterator
from concurrent.futures import Future
from copy import deepcopy
from typing import Any

import numpy as np

from robot_audition.acoustics.speaker_model import SPEAKER_MODEL_RATE_HZ, SpeakerModel
from robot_audition.acoustics.stft import BLOCK_S
from robot_audition.tracking.default.filter_state import SEGMENT_END
from robot_audition.tracking.default.speakers.segment_store import SegmentStore
from robot_audition.tracking.default.speakers.voice_model import (
    create_builtin_voice_model,
    create_pretrained_voice_model,
)

MIN_AUDIO_S, MAX_AUDIO_S = 0.5, 3.0  # given to a pretrained model at a time
MAX_PENDING = 16  # requests to a model that has fallen behind; further audio is dropped


class BuiltinEmbedder:
    """Takes the mean embedding that the kernels have pooled."""

    beam_length = 0

    def __init__(self, store: SegmentStore) -> None:
        self._store, self._voice_model = store, create_builtin_voice_model()
        store.set_voice_model(self._voice_model)

    def add_event(self, event: np.void, index: int, beam: np.ndarray) -> None:
        weight = max(event["embedding_weight"], 1e-9)
        mean, duration_s = event["embedding_sum"] / weight, weight * BLOCK_S
        self._store.statistics[index] = self._voice_model.compute_statistics(mean, duration_s)

    def collect_results(self, wait: bool) -> Iterator[int]:
        """Yield the index of each segment whose embedding has arrived since the last call."""
        yield from ()


class PretrainedEmbedder:
    """Submits each segment's beamformed audio in parts, and pools the results as they arrive."""

    beam_length = round(MAX_AUDIO_S * SPEAKER_MODEL_RATE_HZ)

    def __init__(self, store: SegmentStore, model: SpeakerModel) -> None:
        self._store, self._model = store, model
        self._audio: dict[int, np.ndarray] = {}  # by segment serial: too short to submit yet
        self._pending: list[tuple[int, float, Future[np.ndarray]]] = []
        self._sums: dict[int, tuple[Any, float]] = {}

    def __deepcopy__(self, memo: dict[int, Any]) -> "PretrainedEmbedder":
        """A copy shares the model, and leaves the pending results to the original."""
        return PretrainedEmbedder(deepcopy(self._store, memo), self._model)

    def add_event(self, event: np.void, index: int, beam: np.ndarray) -> None:
        serial, is_last = int(event["serial"]), bool(event["kind"] == SEGMENT_END)
        audio = np.concatenate([self._audio.pop(serial, beam[:0]), beam[: event["audio_length"]]])
        duration_s = len(audio) / SPEAKER_MODEL_RATE_HZ
        if duration_s >= MIN_AUDIO_S and len(self._pending) < MAX_PENDING:
            self._pending.append((serial, duration_s, self._model.submit(audio)))
        elif duration_s < MIN_AUDIO_S and not is_last:
            self._audio[serial] = audio

    def collect_results(self, wait: bool) -> Iterator[int]:
        store = self._store
        while self._pending and (wait or self._pending[0][-1].done()):
            serial, duration_s, future = self._pending.pop(0)
            embedding, index = future.result(), store.get_index(serial)
            if store.voice_model is None:
                store.set_voice_model(
                    create_pretrained_voice_model(self._model.calibration, len(embedding))
                )
            if index is not None and store.voice_model:
                total, total_s = self._sums.pop(serial, (0.0, 0.0))
                self._sums[serial] = total, total_s = (
                    total + duration_s * embedding,
                    total_s + duration_s,
                )
                store.statistics[index] = store.voice_model.compute_statistics(
                    total / total_s, total_s
                )
                if len(self._sums) > MAX_PENDING:
                    del self._sums[next(iter(self._sums))]
                yield index
