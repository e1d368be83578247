"""The default method: compiled steps for each frame, and speaker association between them."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, Self

import numpy as np

from robot_audition.acoustics.array_model import build_array_model
from robot_audition.acoustics.front_end import initialize_front_end
from robot_audition.acoustics.speaker_embedding import (
    load_embedding_variances,
    load_embedding_weights,
)
from robot_audition.acoustics.speaker_model import Voiceprint
from robot_audition.acoustics.vad import load_detector_weights
from robot_audition.errors import InputError
from robot_audition.settings.tracker import MAX_SPEAKERS
from robot_audition.tracking.default.ekf import MEAN, SHARED_COUNT, SIZE
from robot_audition.tracking.default.filter_state import DIRECTION_COUNT, FILTER_STATE, NO_INDEX
from robot_audition.tracking.default.filter_step import run_frames
from robot_audition.tracking.default.priors import Priors
from robot_audition.tracking.default.seats import initialize_seats
from robot_audition.tracking.default.segments import close_all_segments
from robot_audition.tracking.default.speakers.association import Association
from robot_audition.tracking.default.yaw_particle_filter import (
    DEFAULT_PARTICLE_COUNT,
    PARTICLE_LENGTH,
)
from robot_audition.tracking.method import Frames, Setup
from robot_audition.tracking.outputs import Meeting, States, Update, count_state_columns
from robot_audition.tracking.resampling import create_random_state

NO_EVIDENCE = np.empty((0, 0), np.float32)


class DefaultMethod:
    def __init__(self, setup: Setup, priors: Priors | None = None) -> None:
        if len(setup.seats) > MAX_SPEAKERS:
            raise InputError(
                f"seats has {len(setup.seats)} entries: expected at most {MAX_SPEAKERS}"
            )
        model = build_array_model(setup.microphones, setup.rate)
        self._constants = model, load_detector_weights(), load_embedding_weights()
        self._states = create_filter_state(setup, model[0], priors or Priors())
        particle_count = setup.settings.particles or DEFAULT_PARTICLE_COUNT
        self._particles = np.zeros((2, particle_count, PARTICLE_LENGTH))
        self._association = Association(setup, self._states, self._particles)
        self._keep_evidence = setup.keep_evidence

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Copy the state, and share the tables and the networks."""
        memo[id(self._constants)] = self._constants
        copy = object.__new__(type(self))
        copy.__dict__ = deepcopy(self.__dict__, memo)
        return copy

    def step(self, samples: np.ndarray, frames: Frames) -> Update:
        update, association, table, first = Update(), self._association, frames.table, 0
        while first < len(table):
            speakers, row_count = association.registry.speakers, len(table) - first
            out, evidence = np.empty((row_count, count_state_columns(len(speakers)))), NO_EVIDENCE
            if self._keep_evidence:
                evidence = np.empty((row_count, DIRECTION_COUNT), np.float32)
            decided_count = run_frames(
                samples,
                table,
                first,
                out,
                evidence,
                self._states,
                *self._constants,
                self._particles,
                association.beams,
            )
            if decided_count:
                out, evidence = out[:decided_count], evidence[:decided_count]
                association.associate_speakers(update)
            update.states.append(
                States.from_table(speakers, out, evidence if self._keep_evidence else None)
            )
            first += len(out)
        return update

    def finish(self) -> tuple[Update, Meeting]:
        update = Update()
        close_all_segments(self._states)
        self._association.associate_speakers(update, is_final=True)
        return update, self._association.create_meeting()

    def set_enrolled(self, enrolled: Mapping[str, Voiceprint]) -> None:
        self._association.set_enrolled(enrolled)

    def get_voiceprint(self, speaker_id: int | None) -> Voiceprint | None:
        return self._association.get_voiceprint(speaker_id)


def create_filter_state(setup: Setup, model: np.void, priors: Priors) -> np.ndarray:
    """Return a (1,) array of FILTER_STATE for an empty room."""
    states, settings, seat_count = np.zeros(1, FILTER_STATE), setup.settings, len(setup.seats)
    state = states[0]
    state["priors"], state["random_state"] = tuple(priors), create_random_state(settings.seed)
    initialize_front_end(state["front_end"], model)
    is_model_head = model["is_head"] and not model["is_measured"]
    stds = [
        priors.head_size_std if is_model_head else priors.array_size_std,
        priors.head_shape_std * is_model_head,
        priors.start_yaw_std * (seat_count > 0),
        priors.gyro_bias_std,
        priors.gyro_scale_std,
    ]
    state["shared"][:SHARED_COUNT, :SHARED_COUNT], state["shared"][MEAN, SIZE] = (
        np.diag(stds) ** 2,
        1,
    )
    head, voices = state["head"], state["voices"]
    head["sensed_yaw"], head["noisy_yaw"] = np.radians(settings.start_yaw_deg), np.nan
    head["may_rotate"] = seat_count > 0 and not settings.fixed_head
    voices["between_variance"], _, voices["block_variance"] = load_embedding_variances()
    voices["likelihoods"] = 1
    state["mirror_axis"] = np.arctan2(*model["axes"][0, 1::-1]) if model["rank"] == 1 else np.nan
    state["model_error_std"] = priors.model_error_std / np.sqrt(model["aperture_m"])
    state["tracks"]["speaker"] = state["tracklets"]["track"] = NO_INDEX
    for name in ("seat_count", "speaker_count", "track_count", "serial"):
        state[name] = seat_count
    initialize_seats(states, np.array(list(setup.seats.values()), float))
    return states
