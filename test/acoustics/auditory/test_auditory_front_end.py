import numpy as np
import pytest

from robot_audition.acoustics.auditory.fragments import FragmentPooler
from robot_audition.acoustics.auditory.front_end import AuditoryFrontEnd
from robot_audition.acoustics.auditory.pitch import Pitch
from robot_audition.acoustics.auditory.pitch_tracks import PitchTracker
from robot_audition.microphones import Microphones
from robot_audition.settings.paper import PaperSettings
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Talker


def run_front_end(audio, rate):
    front_end = AuditoryFrontEnd(rate, Microphones(), PaperSettings())
    live, final = [], []
    for chunk in np.split(audio, np.arange(1, len(audio) * 100 // rate) * rate // 100):
        summary, summaries = front_end.push(chunk)
        live.append(summary)
        final += summaries
    return front_end, live, final + front_end.finish()


@pytest.mark.parametrize("rate", [8000, 16_000, 22_050, 44_100, 96_000])
@pytest.mark.parametrize("azimuth_deg", [-60, 25])
def test_the_largest_peak_is_the_source(rate, azimuth_deg):
    angle = np.radians(azimuth_deg)
    lead_s = 0.0875 / 343 * (angle + np.sin(angle))
    left = np.random.default_rng(0).normal(0, 0.1, rate // 5)
    shift = np.exp(-2j * np.pi * np.fft.rfftfreq(len(left), 1 / rate) * lead_s)
    right = np.fft.irfft(np.fft.rfft(left) * shift)
    front_end, live, _ = run_front_end(np.c_[left, right], rate)
    peaks = np.degrees(front_end.find_peak_azimuths(live[-1].frame))
    assert len(peaks) <= 3
    assert peaks[0] == pytest.approx(azimuth_deg, abs=3)


def test_a_fragment_sums_its_own_channels_so_far_and_then_whole():
    cross = np.random.default_rng(0).random((9, 5, 4))
    pitch = Pitch(100.0, np.array([True, False, True, False]), 1.0)
    tracker, fragments = PitchTracker(), FragmentPooler()
    live, final = [], []
    for frame in range(9):
        tracks = tracker.push([pitch] if 1 <= frame <= 5 else [])
        live.append(fragments.push(cross[frame], [t for t in tracks if t.last == frame]))
        final += fragments.finalize_summaries(tracks)
    own, cells = cross.sum(axis=2), cross[:, :, pitch.channels].sum(axis=2)
    assert [k for k, summary in enumerate(live) if summary.in_track] == [4, 5]
    assert [k for k, summary in enumerate(final) if summary.in_track] == [1, 2, 3, 4, 5]
    assert live[4].pooled == pytest.approx(own[4] + cells[1:4].sum(axis=0))
    assert final[2].pooled == pytest.approx(own[2] + cells[[1, 3, 4, 5]].sum(axis=0))
    assert final[8].pooled == pytest.approx(own[8])


def test_fragments_localize_real_speech_better_in_noise_while_the_head_is_still():
    scene = Scene(6, [Talker("A", 30)], turns=[("A", 0, 6)], noise_db=-3)
    front_end, live, final = run_front_end(simulate(scene).audio, 16_000)
    assert len(final) == len(live)

    def compute_hit_rate(summaries):
        return np.mean(
            [
                abs(np.degrees(front_end.find_peak_azimuths(summary)[0]) - 30) < 10
                for summary in summaries
            ]
        )

    voiced = [summary for summary in final if summary.in_track]
    assert (
        compute_hit_rate(s.pooled for s in voiced)
        > compute_hit_rate(s.frame for s in voiced) + 0.05
    )
