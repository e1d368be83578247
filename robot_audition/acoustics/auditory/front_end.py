"""Computes a summary cross-correlogram and pitch tracks for each frame of binaural audio."""

import math

import numpy as np

from robot_audition.acoustics.auditory.correlogram import Correlogram
from robot_audition.acoustics.auditory.fragments import FragmentPooler, SummaryCorrelogram
from robot_audition.acoustics.auditory.gammatone import Filterbank, compute_centre_frequencies
from robot_audition.acoustics.auditory.peaks import find_peaks
from robot_audition.acoustics.auditory.pitch import PitchEstimator
from robot_audition.acoustics.auditory.pitch_tracks import PitchTrack, PitchTracker
from robot_audition.errors import InputError
from robot_audition.microphones import Microphones
from robot_audition.settings.paper import PaperSettings

CROSS_WINDOW_FRAMES = 2  # 20 ms, a frame's whole look-ahead
# The summary's peaks are as sharp as its highest channels, so they lie at the head's
# high-frequency ITD.
PEAK_FREQUENCY_HZ = 4000.0
AZIMUTHS = np.radians(np.arange(-90.0, 91.0))


class AuditoryFrontEnd:
    def __init__(
        self, rate: int, microphones: Microphones, settings: PaperSettings, *, pitch: bool = True
    ) -> None:
        """Without `pitch`, which is most of the cost, no frame is ever in a track."""
        centres_hz = compute_centre_frequencies(
            settings.lowest_hz, settings.highest_hz, settings.channels
        )
        centres_hz = centres_hz[centres_hz <= rate / 2]
        if not len(centres_hz):
            raise InputError(
                f"paper.lowest_hz={settings.lowest_hz:g} is too high for audio at {rate} Hz: "
                f"expected at most {rate / 2:g}"
            )
        self._left, self._right = Filterbank(rate, centres_hz), Filterbank(rate, centres_hz)
        filterbank_rate, channels = self._left.rate, len(centres_hz)

        delay_s = microphones.compute_itd(AZIMUTHS, np.array([PEAK_FREQUENCY_HZ]))[:, 0]
        max_lag = (
            math.ceil(np.abs(delay_s).max() * filterbank_rate) + 1
        )  # a peak needs two neighbours
        # A measured head's delay may dip near the sides, and interpolation needs it to rise.
        self._lag_of_azimuth = max_lag + np.maximum.accumulate(delay_s) * filterbank_rate
        self._cross = Correlogram(channels, 2 * max_lag + 1, CROSS_WINDOW_FRAMES, lead=max_lag)
        self._peaks = settings.peaks

        max_period_s = settings.longest_period_s
        self._pitch = PitchEstimator(filterbank_rate, channels, max_period_s) if pitch else None
        self._tracker, self._fragments = PitchTracker(), FragmentPooler()

    def push(self, samples: np.ndarray) -> tuple[SummaryCorrelogram, list[SummaryCorrelogram]]:
        """Process one frame's new samples (samples, 2).

        Returns that frame's summary so far, and the final summaries of the frames, in order,
        whose fragments have now ended.
        """
        left, right = self._left.push(samples[:, 0]), self._right.push(samples[:, 1])
        cross, _ = self._cross.push(np.maximum(right, 0), np.maximum(left, 0))
        tracks: list[PitchTrack] = []
        if self._pitch:
            tracks = self._tracker.push(self._pitch.push((left + right) / 2))
        current_tracks = [track for track in tracks if track.last == self._tracker.frame]
        return self._fragments.push(cross, current_tracks), self._fragments.finalize_summaries(
            tracks
        )

    def finish(self) -> list[SummaryCorrelogram]:
        """The final summaries of the remaining frames."""
        return self._fragments.finalize_summaries([])

    def find_peak_azimuths(self, summary: np.ndarray) -> np.ndarray:
        """Head-relative azimuths of the largest peaks of `summary` (lags,), largest first."""
        lags, heights = find_peaks(summary)
        return np.interp(lags[np.argsort(-heights)[: self._peaks]], self._lag_of_azimuth, AZIMUTHS)

    def interpolate_summary(self, summary: np.ndarray, azimuth: np.ndarray) -> np.ndarray:
        """The height of `summary` (lags,) at head-relative azimuths, in front or behind."""
        lag = np.interp(np.arcsin(np.sin(azimuth)), AZIMUTHS, self._lag_of_azimuth)
        return np.interp(lag, np.arange(len(summary)), summary)
