"""Enrolment requests to a running tracker, as jobs that may run on another thread."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from robot_audition.acoustics.speaker_model import SpeakerModel, Voiceprint
from robot_audition.errors import InputError
from robot_audition.io.messages.output_encoder import OutputEncoder
from robot_audition.io.speaker_database import SpeakerDatabase
from robot_audition.pipeline.enrolment import enroll_samples, read_enrolment_audio
from robot_audition.tracking.speaker_lookup import find_speaker
from robot_audition.tracking.tracker import Tracker

type Job = Callable[[SpeakerDatabase], str]  # returns the response's message

MIN_SPEECH_S = 1.0
RATE_RANGE_HZ = (8_000, 384_000)


class LiveEnrolment:
    """The `create_*` methods take a service's request, and must run on the tracker's thread."""

    def __init__(
        self,
        tracker: Tracker,
        encoder: OutputEncoder,
        directory: str | None,
        speaker_model: SpeakerModel | None,
    ) -> None:
        self.tracker = tracker
        self._encoder, self._speaker_model = encoder, speaker_model
        self._database = SpeakerDatabase(Path(directory), speaker_model) if directory else None
        if self._database:
            tracker.set_enrolled(self._database.read_voiceprints())

    def run_job(self, job: Job) -> tuple[str, dict[str, Voiceprint]]:
        """Returns the job's message, and the database's contents after it."""
        if not self._database:
            raise InputError("The node has no speaker database: set speaker_db to a directory")
        return job(self._database), self._database.read_voiceprints()

    def create_enrolment_job(self, request: Any) -> Job:
        def enroll_audio(database: SpeakerDatabase) -> str:
            if request.audio_file:
                samples, rate = read_enrolment_audio(Path(request.audio_file).expanduser())
            else:
                samples, rate = _decode_audio(request.audio)
            added_s, _ = enroll_samples(request.name, samples, rate, database, self._speaker_model)
            return f"Enrolled {request.name} from {added_s:.1f} s of speech."

        return enroll_audio

    def create_naming_job(self, request: Any) -> Job:
        encoder = self._encoder
        frame, speech = encoder.last_frame, encoder.last_speech_frame
        speakers = {encoder.get_voice_id(s.id): s for s in (frame.speakers if frame else ())}
        voice_id = find_speaker(
            request.speaker,
            {voice_id: speaker.name for voice_id, speaker in speakers.items()},
            encoder.get_voice_id(speech.speakers[speech.active].id) if speech else None,
            frame.time - speech.time if frame and speech else 0.0,
        )
        voiceprint = self.tracker.get_voiceprint(speakers[voice_id].id)
        if not voiceprint or voiceprint.duration_s < MIN_SPEECH_S:
            raise InputError(
                f"{voice_id} has {voiceprint.duration_s if voiceprint else 0:.1f} s of usable "
                f"speech, under the minimum of {MIN_SPEECH_S:g} s: ask them to say a sentence"
            )
        voiceprint = voiceprint._replace(embedding=voiceprint.embedding.copy())

        def enroll_voiceprint(database: SpeakerDatabase) -> str:
            database.enroll(request.name, voiceprint)
            duration_s = voiceprint.duration_s
            return f"Enrolled {voice_id} as {request.name} from {duration_s:.1f} s of speech."

        return enroll_voiceprint

    def create_listing_job(self, _: Any) -> Job:
        return lambda database: f"Read {database.path}."

    def create_removal_job(self, request: Any) -> Job:
        def remove_name(database: SpeakerDatabase) -> str:
            database.remove(request.name)
            return f"Removed {request.name}."

        return remove_name


def _decode_audio(audio: Any) -> tuple[np.ndarray, int]:
    """The (samples, channels) array and the rate of an `Audio` message."""
    samples, (min_rate, max_rate) = np.array(audio.samples, np.float32), RATE_RANGE_HZ
    if not len(samples):
        raise InputError("The request has no speech: set `audio_file` or `audio`")
    if (
        not audio.channels
        or len(samples) % audio.channels
        or not min_rate <= audio.rate <= max_rate
    ):
        raise InputError(
            f"audio has rate={audio.rate}, channels={audio.channels} and {len(samples)} samples: "
            f"expected a rate of {min_rate} to {max_rate} and whole frames"
        )
    return samples.reshape(-1, audio.channels), audio.rate
