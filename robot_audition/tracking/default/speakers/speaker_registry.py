"""The speakers that the live output lists, and the tracks at which they are."""

from collections.abc import Mapping

import numpy as np

from robot_audition.settings.tracker import MAX_SPEAKERS
from robot_audition.tracking.default.doa_prediction import POSE_X
from robot_audition.tracking.default.filter_state import NO_INDEX
from robot_audition.tracking.default.frame_estimates import describe_speaker
from robot_audition.tracking.default.yaw_particle_filter import VOICES
from robot_audition.tracking.outputs import SPEAKER_FIELDS, Place, Speaker


class SpeakerRegistry:
    def __init__(self, states: np.ndarray, particles: np.ndarray, seat_names: list[str]) -> None:
        self._states, self._particles, self._seat_names = states, particles, seat_names
        self._names: Mapping[int, str] = {}
        self.speakers = tuple(map(self.get_speaker, range(len(seat_names))))
        self.unlisted_places: dict[int, Place] = {}  # by id, where each was last listed

    def get_speaker(self, speaker_id: int) -> Speaker:
        if speaker_id < len(self._seat_names):
            return Speaker(speaker_id, self._seat_names[speaker_id])
        if speaker_id in self._names:
            return Speaker(speaker_id, self._names[speaker_id], enrolled=True)
        name = f"speaker{speaker_id + 1}"
        while name in self._seat_names or name in self._names.values():
            name += "b"
        return Speaker(speaker_id, name)

    def set_names(self, names: Mapping[int, str]) -> None:
        """Rename speakers by id. A name that a seat has stays the seat's."""
        names = {key: name for key, name in names.items() if name not in self._seat_names}
        if names != self._names:
            self._names = names
            self.speakers = tuple(self.get_speaker(speaker.id) for speaker in self.speakers)

    def update_speakers(self, segments: np.ndarray) -> None:
        """Give each live track the speaker of its latest segment, and list those speakers."""
        state, seat_count = self._states[0], len(self._seat_names)
        serials = state["tracks"]["serial"]
        live = segments[serials[segments["track"]] == segments["track_serial"]]
        track_labels = {seat: seat for seat in range(seat_count)}
        track_labels |= zip(live["track"].tolist(), live["label"].tolist(), strict=True)
        latest_tracks = {seat: seat for seat in range(seat_count)}
        for track, label in zip(live["track"].tolist(), live["label"].tolist(), strict=True):
            if track_labels[track] == label:
                latest_tracks.pop(label, None)
                latest_tracks[label] = track
        discovered_ids = [label for label in reversed(latest_tracks) if label >= seat_count]
        speaker_ids = [*range(seat_count), *sorted(discovered_ids[: MAX_SPEAKERS - seat_count])]
        if speaker_ids != [speaker.id for speaker in self.speakers]:
            self._reorder_speakers(speaker_ids)
        indices = {speaker_id: index for index, speaker_id in enumerate(speaker_ids)}
        track_speakers = state["tracks"]["speaker"]
        track_speakers[:] = NO_INDEX
        for track, label in track_labels.items():
            track_speakers[track] = indices.get(label, NO_INDEX)
        backups, own_tracks = state["backups"], state["tracklets"]["track"]
        backups["speaker"] = track_speakers[own_tracks]
        state["speaker_tracks"][: len(speaker_ids)] = [latest_tracks[k] for k in speaker_ids]

    def expire_tracks(self) -> None:
        """Free the tracks that have been silent for too long. Call `update_speakers` next."""
        state = self._states[0]
        tracks, priors = state["tracks"], state["priors"]
        timeouts_s = np.where(
            tracks["speaker"] == NO_INDEX, priors["sound_timeout_s"], priors["track_timeout_s"]
        )
        has_walked = (
            tracks["has_walked"] | tracks["has_walked"][state["speaker_tracks"][tracks["speaker"]]]
        )
        timeouts_s[
            (tracks["speaker"] != NO_INDEX)
            & ~has_walked
            & (tracks["active_s"] > priors["trust_s"] / 2)
        ] = priors["speaker_timeout_s"]
        timeouts_s[state["speaker_tracks"][: len(self.speakers)]] = priors["speaker_timeout_s"]
        is_expired = (state["time"] - tracks["last_time"] > timeouts_s) & ~tracks["is_seat"]
        is_expired[[track for track in state["tracklets"]["track"] if track != NO_INDEX]] = False
        tracks["serial"][is_expired] = 0

    def get_place(self, index: int) -> Place:
        """Return the place of the listed speaker at `index`."""
        values = np.empty(len(SPEAKER_FIELDS))
        describe_speaker(self._states, index, values)
        azimuth, std, _, ambiguous, elevation, _, range_m, *_ = values.tolist()
        place = self.speakers[index], azimuth, std, bool(ambiguous), elevation
        if np.isnan(range_m):
            return Place(*place)
        horizontal = np.cos(elevation)
        direction = np.array(
            [horizontal * np.cos(azimuth), horizontal * np.sin(azimuth), np.sin(elevation)]
        )
        x, y, z = (
            self._states["head"]["pose"][0, POSE_X : POSE_X + 3] + range_m * direction
        ).tolist()
        return Place(*place, range_m, (x, y, z))

    def _reorder_speakers(self, speaker_ids: list[int]) -> None:
        state = self._states[0]
        old_rows = {speaker.id: index + 1 for index, speaker in enumerate(self.speakers)}
        for speaker_id in old_rows.keys() - set(speaker_ids):
            self.unlisted_places[speaker_id] = self.get_place(old_rows[speaker_id] - 1)
        # The particle filter's rows follow. A new speaker gets the unknown talker's posterior.
        rows = np.array([0, *(old_rows.get(speaker_id, 0) for speaker_id in speaker_ids)])
        for name in ("means", "counts", "posteriors"):
            state["voices"][name][: len(rows)] = state["voices"][name][rows]
        state["voices"]["counts"][1 : len(rows)] *= rows[1:] > 0
        if state["head"]["has_particles"]:
            posteriors = self._particles[0, :, VOICES::2]
            posteriors[:, : len(rows)] = posteriors[:, rows]
        self.speakers = tuple(map(self.get_speaker, speaker_ids))
        state["speaker_count"] = len(speaker_ids)
