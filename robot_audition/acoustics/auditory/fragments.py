"""Sums of the cross-correlogram over the spectro-temporal fragment that a pitch track recruits.

A fragment holds, in each frame of its track, the channels that share the track's period.
"""

from collections import deque
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from robot_audition.acoustics.auditory.pitch_tracks import PitchTrack


class SummaryCorrelogram(NamedTuple):
    frame: np.ndarray  # (lags,) the cross-correlogram summed over this frame's channels
    pooled: np.ndarray  # (lags,) and over the other frames of its fragment, if it is in one
    in_track: bool


class PendingFrame(NamedTuple):
    """A frame's own sum, and the part of it that each track recruited, loudest first."""

    frame: np.ndarray
    recruited: dict[PitchTrack, np.ndarray]


class FragmentPooler:
    def __init__(self) -> None:
        self._sums: WeakKeyDictionary[PitchTrack, np.ndarray] = WeakKeyDictionary()
        self._pending_frames: deque[PendingFrame] = deque()

    def push(self, cross: np.ndarray, tracks: list[PitchTrack]) -> SummaryCorrelogram:
        """One frame's cross-correlogram (lags, channels) and the tracks with an estimate in it.

        Returns its summary over the fragment so far.
        """
        loudest_first = sorted(tracks, key=lambda track: -track.pitch.loudness)
        recruited = {track: cross[:, track.pitch.channels].sum(axis=1) for track in loudest_first}
        for track, part in recruited.items():
            self._sums[track] = self._sums.get(track, 0) + part
        self._pending_frames.append(PendingFrame(cross.sum(axis=1), recruited))
        return self._summarize_frame(self._pending_frames[-1])

    def finalize_summaries(self, open_tracks: list[PitchTrack]) -> list[SummaryCorrelogram]:
        """Summaries over whole fragments, for the oldest frames that no open track touches."""
        summaries = []
        while self._pending_frames and self._pending_frames[0].recruited.keys().isdisjoint(
            open_tracks
        ):
            summaries.append(self._summarize_frame(self._pending_frames.popleft()))
        return summaries

    def _summarize_frame(self, pending: PendingFrame) -> SummaryCorrelogram:
        for track, part in pending.recruited.items():
            if track.confirmed:
                return SummaryCorrelogram(
                    pending.frame, pending.frame + self._sums[track] - part, True
                )
        return SummaryCorrelogram(pending.frame, pending.frame, False)
