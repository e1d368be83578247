"""Speech recognition of utterances with faster-whisper (an optional extra), on a worker thread."""

import math
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING

import numpy as np

from robot_audition.errors import InputError, Problem
from robot_audition.tracking.dialogue.transcript import Transcript

if TYPE_CHECKING:  # importing it loads numba, which a process that only transcribes does not need
    from robot_audition.separation.utterances import Utterance

DEFAULT_WHISPER_MODEL = "openai/whisper-base"
WHISPER_RATE_HZ = 16_000
INPUT_PEAK = 0.5  # Whisper's features are not normalised for level
BEAM_SIZE = 1  # a wider beam multiplies the decoder's time
MAX_TOKENS, MIN_TOKENS, TOKENS_PER_SECOND = 440, 16, 12  # ends a repetition loop early
BLOCKING_BACKLOG_S = 120.0  # without `max_backlog_s`, `submit` waits beyond this
PROBLEM_TIMEOUT_S = 30.0  # a dropped or failed utterance is reported for this long


class Transcriber:
    """A Whisper model, by Hugging Face name or directory. `language=None` detects the language."""

    def __init__(
        self, name_or_directory: str = DEFAULT_WHISPER_MODEL, language: str | None = None
    ) -> None:
        try:
            from faster_whisper import WhisperModel

            from robot_audition.io.whisper_model import get_model_directory
        except ImportError as error:
            raise InputError(
                f"Transcription needs {error.name}: install it with "
                "`pip install 'robot_audition[transcribe]'`"
            ) from None
        directory = get_model_directory(name_or_directory)
        try:
            self._model = WhisperModel(str(directory), device="cpu", compute_type="int8")
        except (RuntimeError, ValueError) as error:
            raise InputError(
                f"Cannot load the Whisper model in {directory} ({error}): download it again"
            ) from None
        if language is not None and language not in self._model.supported_languages:
            raise InputError(
                f"language={language!r} is not one of {name_or_directory}'s: expected one of "
                f"{', '.join(sorted(self._model.supported_languages))}"
            )
        self._language = language

    def transcribe(self, utterance: "Utterance") -> Transcript:
        """Return the transcript, whose text is empty if Whisper finds no speech."""
        if utterance.rate != WHISPER_RATE_HZ:
            raise InputError(f"utterance.rate={utterance.rate} Hz: expected {WHISPER_RATE_HZ}")
        samples = np.nan_to_num(utterance.samples, posinf=0, neginf=0)
        text, language = "", self._language or ""
        if peak := np.abs(samples).max(initial=0):
            token_count = MIN_TOKENS + round(TOKENS_PER_SECOND * len(samples) / WHISPER_RATE_HZ)
            segments, info = self._model.transcribe(
                samples * np.float32(INPUT_PEAK / peak),
                language=self._language,
                beam_size=BEAM_SIZE,
                temperature=0.0,
                without_timestamps=True,
                no_speech_threshold=None,  # the tracker has already detected speech
                condition_on_previous_text=False,
                max_new_tokens=min(token_count, MAX_TOKENS),
            )
            text, language = " ".join(segment.text.strip() for segment in segments), info.language
        return Transcript(
            utterance.speaker, utterance.start, utterance.end, utterance.azimuth, text, language
        )


class TranscriptionWorker:
    """Transcribes on its own thread. Call its methods from one other thread.

    Beyond `max_backlog_s` of waiting audio, the oldest waiting utterances are dropped and a failed
    one is a problem. With None, for files, `submit` waits instead and a failure is raised.
    """

    def __init__(self, transcriber: Transcriber, max_backlog_s: float | None = 60.0) -> None:
        self._transcriber, self._max_backlog_s = transcriber, max_backlog_s
        self._executor = ThreadPoolExecutor(1, "transcriber")
        self._jobs: deque[tuple[Future[Transcript], float]] = deque()  # with their seconds of audio
        self._problems: dict[str, tuple[float, str]] = {}  # time and message by code
        self.dropped_count = 0

    @property
    def backlog_s(self) -> float:
        """Seconds of audio that are not transcribed yet."""
        return math.fsum(duration_s for future, duration_s in self._jobs if not future.done())

    def submit(self, utterance: "Utterance") -> None:
        for future, _ in self._jobs:
            if self.backlog_s <= (self._max_backlog_s or BLOCKING_BACKLOG_S):
                break
            if self._max_backlog_s is None:
                wait([future])
            elif not future.done() and future.cancel():
                self.dropped_count += 1
                self._problems["transcription_backlog"] = (
                    time.monotonic(),
                    f"Transcription is over max_backlog_s={self._max_backlog_s:g} behind and has "
                    f"dropped {self.dropped_count} utterances: choose a smaller Whisper model.",
                )
        future = self._executor.submit(self._transcriber.transcribe, utterance)
        self._jobs.append((future, len(utterance.samples) / utterance.rate))

    def take(self) -> list[Transcript]:
        """Return the finished transcripts that have text, in order, without waiting."""
        transcripts = []
        while self._jobs and self._jobs[0][0].done():
            future, _ = self._jobs.popleft()
            if future.cancelled():
                continue
            if self._max_backlog_s is not None and (error := future.exception()):
                message = f"An utterance could not be transcribed: {error}"
                self._problems["transcription_failed"] = time.monotonic(), message
            elif future.result().text:
                transcripts.append(future.result())
        return transcripts

    def finish(self) -> list[Transcript]:
        """Wait for the remaining transcripts, and return them."""
        wait([future for future, _ in self._jobs if not future.cancelled()])
        return self.take()

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)

    def get_problems(self) -> list[Problem]:
        oldest = time.monotonic() - PROBLEM_TIMEOUT_S
        return [
            Problem(code, text) for code, (when, text) in self._problems.items() if when > oldest
        ]
