"""`associate_speakers`: gives the kernels' speech segments to speakers, live and in hindsight."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from robot_audition.acoustics.speaker_model import Voiceprint
from robot_audition.geometry import wrap_angle
from robot_audition.tracking.default.filter_state import SEGMENT_END, SOUND_END
from robot_audition.tracking.default.filter_step import MAINTENANCE_FRAMES
from robot_audition.tracking.default.seats import rotate_room
from robot_audition.tracking.default.speakers.diarization import LabeledInterval, join_turns
from robot_audition.tracking.default.speakers.enrolment import match_names, pool_voiceprint
from robot_audition.tracking.default.speakers.relocalization import find_slip, reseat_segments
from robot_audition.tracking.default.speakers.segment_embedder import (
    BuiltinEmbedder,
    PretrainedEmbedder,
)
from robot_audition.tracking.default.speakers.segment_store import SegmentStore
from robot_audition.tracking.default.speakers.speaker_registry import SpeakerRegistry
from robot_audition.tracking.method import Setup
from robot_audition.tracking.outputs import Meeting, Place, SoundEvent, Turn, Update

INTERVAL_FIELDS = ["start", "end", "active_s", "label"]
FINAL_SWEEPS = 2
UNTRACKED_AZIMUTH_STD = np.radians(
    4.0
)  # of the azimuth of a speaker who never had a track of their own
MAX_MERGES = 64  # remembered without `keep_history`


class Association:
    def __init__(self, setup: Setup, states: np.ndarray, particles: np.ndarray) -> None:
        self._states, self._keep_history = states, setup.keep_history
        self._seats = np.array(list(setup.seats.values()), float)
        self._enrolled = dict(setup.enrolled)
        self._store = store = SegmentStore(states["priors"].copy(), len(self._seats))
        model = setup.speaker_model
        self._embedder = PretrainedEmbedder(store, model) if model else BuiltinEmbedder(store)
        self.registry = SpeakerRegistry(states, particles, list(setup.seats))
        self.beams = np.zeros((len(states[0]["tracklets"]), self._embedder.beam_length), np.float32)
        self._retired: list[LabeledInterval] = []
        self._sound_events: list[SoundEvent] = []
        self._merged: dict[int, int] = {}
        self._event_counts = Counter[int]()  # by id: how much live speech went out under it

    def associate_speakers(self, update: Update, is_final: bool = False) -> None:
        """Handle the state's events, add what they settle to `update`, and relist the speakers."""
        state, store = self._states[0], self._store
        if shift := state["head"]["frame_shift"]:
            store.segments["azimuths"] += shift
            state["head"]["frame_shift"] = 0
        focuses, ended = [], []
        for number in range(state["event_count"]):
            event = state["events"][number]
            if event["kind"] == SOUND_END:
                update.sound_events.append(_create_sound_event(event))
                self._sound_events += update.sound_events[-1:] * self._keep_history
                continue
            focuses.append(store.update_segment(state["events"][number : number + 1]))
            self._embedder.add_event(event, focuses[-1], self.beams[event["tracklet"]])
            if event["kind"] == SEGMENT_END:
                ended.append((focuses[-1], float(event["turn_start"])))
        state["event_count"] = 0
        focuses += self._embedder.collect_results(wait=is_final)
        if ended:
            store.estimate_offset()
            self._relocalize(update)
        if is_final:
            focuses += [*reversed(range(len(store.segments)))] * FINAL_SWEEPS
        for focus in focuses if is_final else dict.fromkeys(focuses):
            self._improve_labels(focus, update)
            self._event_counts[int(store.segments["label"][focus])] += not is_final
        is_maintenance = state["frame"] % MAINTENANCE_FRAMES == 0
        if is_maintenance:
            self.registry.expire_tracks()
        if focuses and self._enrolled:
            self.set_enrolled(self._enrolled)
        for index, start in ended:
            _, end, _, label = store.segments[INTERVAL_FIELDS][index].tolist()
            update.turns.append(Turn(self.registry.get_speaker(label), start, end))
        if focuses or is_maintenance:
            self.registry.update_speakers(store.segments)
        if is_maintenance:
            self._retire_segments()

    def set_enrolled(self, enrolled: Mapping[str, Voiceprint]) -> None:
        self._enrolled = dict(enrolled)
        self.registry.set_names(match_names(self._store, self._enrolled, len(self._seats)))

    def get_voiceprint(self, speaker_id: int | None) -> Voiceprint | None:
        """Return one speaker's voiceprint, or for None that of all speech."""
        labels = self._store.segments["label"]
        is_member = (
            labels >= 0
            if speaker_id is None
            else labels == self._merged.get(speaker_id, speaker_id)
        )
        return pool_voiceprint(self._store, is_member)

    def create_meeting(self) -> Meeting:
        registry, seat_count = self.registry, len(self._seats)
        segments = [(a, b, c, self._merged.get(label, label)) for a, b, c, label in self._retired]
        turns = join_turns([*segments, *_list_intervals(self._store.segments)], seat_count)
        places = registry.unlisted_places | {
            speaker.id: registry.get_place(index) for index, speaker in enumerate(registry.speakers)
        }
        for segment in self._store.segments:  # whoever was only found in hindsight
            label, azimuth = int(segment["label"]), float(wrap_angle(segment["azimuths"][1, 0]))
            places.setdefault(
                label, Place(registry.get_speaker(label), azimuth, UNTRACKED_AZIMUTH_STD)
            )
        speakers = {
            k: registry.get_speaker(k)
            for k in sorted({*range(seat_count), *(turn[0] for turn in turns)})
        }
        return Meeting(
            [replace(places[k], speaker=speaker) for k, speaker in speakers.items() if k in places],
            [Turn(speakers[label], start, end) for label, start, end in turns],
            dict(self._merged),
            sorted(self._sound_events, key=lambda event: event.start),
        )

    def _improve_labels(self, focus: int, update: Update) -> None:
        segments = self._store.segments
        old = int(segments["label"][focus])
        first_unused = self._store.next_label
        is_published = old < first_unused
        self._store.improve_labels(focus)
        new, labels = int(segments["label"][focus]), segments["label"]
        if is_published and new >= first_unused and old >= len(self._seats):
            # After a split, the part with more speech keeps the id.
            is_old, is_new = labels == old, labels == new
            if segments["duration_s"][is_new].sum() > segments["duration_s"][is_old].sum():
                labels[is_old], labels[is_new] = new, old
        if old == new or old < len(self._seats) or not is_published or old in labels:
            return
        # Two ids proved to be one speaker, who keeps the id that has been heard more.
        if self._event_counts[old] > self._event_counts[new] and new >= len(self._seats):
            labels[labels == new] = old
            old, new = new, old
        self._merge_ids(old, new, update)

    def _merge_ids(self, old: int, new: int, update: Update) -> None:
        self._merged = {k: new if v == old else v for k, v in self._merged.items()} | {old: new}
        update.merged[old] = new

    def _relocalize(self, update: Update) -> None:
        store, state = self._store, self._states[0]
        if (
            len(self._seats) < 2
            or not state["head"]["may_rotate"]
            or state["head"]["yaw_is_unobserved"]
        ):
            return
        if slip := find_slip(store, self._seats):
            before = store.segments["label"].tolist()
            reseat_segments(store, self._seats, *slip)
            after = store.segments["label"].tolist()
            for old, new in dict(zip(before, after, strict=True)).items():
                if old >= len(self._seats) and old not in after:
                    self._merge_ids(old, new, update)
            rotate_room(self._states, self._seats, slip[0])

    def _retire_segments(self) -> None:
        open_serials = set(self._states[0]["tracklets"]["speech"]["serial"].tolist())
        retired = self._store.retire_segments(open_serials)
        if self._keep_history:
            self._retired += _list_intervals(retired)
        else:
            labels, places = (
                set(self._store.segments["label"].tolist()),
                self.registry.unlisted_places,
            )
            self.registry.unlisted_places = {k: place for k, place in places.items() if k in labels}
            self._event_counts = Counter({k: self._event_counts[k] for k in labels})
            self._merged = dict(list(self._merged.items())[-MAX_MERGES:])


def _list_intervals(segments: np.ndarray) -> list[LabeledInterval]:
    return segments[INTERVAL_FIELDS].tolist()


def _create_sound_event(event: np.void) -> SoundEvent:
    azimuth, level_db = (
        wrap_angle(event["azimuths"][1, 0]),
        10 * np.log10(event["energy"] / event["duration_s"]),
    )
    return SoundEvent(
        *map(float, (event["start"], event["end"], azimuth, event["elevation"], level_db))
    )
