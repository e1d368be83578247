"""Rules that join the pitch estimates of consecutive frames into tracks, which may overlap."""

import math
from dataclasses import dataclass

from robot_audition.acoustics.auditory.pitch import Pitch

MAX_STEP_OCTAVES = 0.06  # 4% between estimates: a fast glide for a voice in 10 ms
MAX_GAP_FRAMES = 1  # a track survives this many frames with no estimate
MIN_ESTIMATES = 4  # the windows of three frames share samples, so noise gives runs of three
MAX_TRACK_FRAMES = 100  # longer than a voiced stretch of speech; bounds the delay that a hum causes


@dataclass(eq=False)
class PitchTrack:
    start: int  # frames, counted from the start of the stream
    last: int  # the frame of `pitch`
    pitch: Pitch  # the latest estimate
    estimates: int = 1

    @property
    def confirmed(self) -> bool:
        return self.estimates >= MIN_ESTIMATES


class PitchTracker:
    def __init__(self) -> None:
        self.frame = -1
        self._tracks: list[PitchTrack] = []

    def push(self, pitches: list[Pitch]) -> list[PitchTrack]:
        """Add the next frame's estimates. Returns the open tracks, oldest first."""
        self.frame += 1
        self._tracks = [
            track
            for track in self._tracks
            if self.frame - track.last <= MAX_GAP_FRAMES + 1
            and self.frame - track.start < MAX_TRACK_FRAMES
        ]
        steps = sorted(
            (
                abs(math.log2(pitch.frequency_hz / track.pitch.frequency_hz)),
                track_index,
                pitch_index,
            )
            for track_index, track in enumerate(self._tracks)
            for pitch_index, pitch in enumerate(pitches)
        )
        unclaimed = dict(enumerate(pitches))
        for step, track_index, pitch_index in steps:
            track = self._tracks[track_index]
            if step <= MAX_STEP_OCTAVES and track.last < self.frame and pitch_index in unclaimed:
                track.last, track.pitch = self.frame, unclaimed.pop(pitch_index)
                track.estimates += 1
        self._tracks += [PitchTrack(self.frame, self.frame, pitch) for pitch in unclaimed.values()]
        return self._tracks
