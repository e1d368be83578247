from dataclasses import replace

import numpy as np
import pytest
import soundfile
from echo_scenes import compute_power_ratio_db
from method_spy import split_into_chunks
from oracle_method import create_oracle
from scipy.spatial.transform import Rotation
from separation_metrics import compute_sir_gain_db, run_separator

from robot_audition.io.files.separated_audio_writer import SeparatedAudioWriter
from robot_audition.io.microphone_file import load_microphones
from robot_audition.microphones import Microphones
from robot_audition.separation.separator import FULL_LOOKAHEAD_S, Separator, Voice
from robot_audition.separation.steering import compute_projections
from robot_audition.separation.wiener import LEAKAGE, estimate_direct_spectra
from robot_audition.simulation.ground_truth import GroundTruth
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Sound, Talker
from robot_audition.tracking.outputs import Meeting, Speaker, Turn
from robot_audition.tracking.tracker import Tracker

TALKERS = [Talker("A", 35), Talker("B", -30)]
SQUARE = Microphones(0.03 * np.array([[1, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0]]))
OVERLAP = Scene(7, TALKERS, [("A", 0, 7), ("B", 2, 7)], lambda t: 40 * np.sin(1.5 * t))


@pytest.mark.parametrize("mics", ["head", "pair-12cm", "nao-v4"])
def test_overlapped_voices_are_separated_while_the_head_turns(mics):
    meeting = simulate(replace(OVERLAP, microphones=load_microphones(mics)))
    voices, _ = run_separator(meeting, meeting.inputs(), method=create_oracle(meeting.truth))
    a, b = meeting.alone("A")[32000:], meeting.alone("B")[32000:]
    assert compute_sir_gain_db(voices["A"][32000:], a, b) > 6
    assert compute_sir_gain_db(voices["B"][32000:], b, a) > 6


def test_tracker_states_steer_the_separator():
    meeting = simulate(OVERLAP)
    voices, _ = run_separator(meeting, meeting.inputs(), meeting.truth.seats)
    a, b = meeting.alone("A")[32000:], meeting.alone("B")[32000:]
    assert compute_sir_gain_db(voices["A"][32000:], a, b) > 6
    assert compute_sir_gain_db(voices["B"][32000:], b, a) > 6
    assert voices["B"][8000:30000].std() < 0.1 * voices["A"][8000:30000].std()


def test_lone_talker_stoi_is_at_least_the_better_ears():
    stoi = pytest.importorskip("pystoi").stoi
    scene = replace(OVERLAP, turns=[("A", 0, 7)])
    meeting, dry = simulate(scene), simulate(replace(scene, reverberation_s=0)).alone("A")
    voices, _ = run_separator(meeting, meeting.inputs(), meeting.truth.seats)
    better_ear = max(stoi(dry[:, ear], meeting.audio[:, ear], 16000) for ear in (0, 1))
    assert stoi(dry[:, 0], voices["A"], 16000) >= better_ear


@pytest.mark.parametrize("rate", [8000, 22050, 48000])
def test_frontal_talker_is_reconstructed_without_delay(rate):
    meeting = simulate(Scene(1, [Talker("A", 0)], [("A", 0, 1)], reverberation_s=0, rate=rate))
    sound = meeting.alone("A")[:, 0]
    inputs = split_into_chunks(np.column_stack([sound, sound]), 1001, rate)
    voices, _ = run_separator(meeting, inputs, method=create_oracle(meeting.truth))
    assert (voices["A"] - sound).std() < 0.01 * sound.std()


def test_chunk_size_does_not_change_the_output():
    meeting = simulate(replace(OVERLAP, rate=11025))
    method = create_oracle(meeting.truth)
    runs = [
        run_separator(meeting, meeting.inputs(None, s), method=method)[0] for s in (0.007, 0.17, 7)
    ]
    for voices in runs[1:]:
        for name in "AB":
            np.testing.assert_allclose(voices[name], runs[0][name], atol=1e-6)


def test_voices_are_contiguous_and_timestamped_and_restart_after_a_time_jump():
    meeting, separator = simulate(OVERLAP), Separator()
    tracker = Tracker(method=create_oracle(meeting.truth), on_frames=separator.push)
    for chunk in split_into_chunks(meeting.audio, 800, start=50.0) * 2:
        tracker.push(chunk)
    voices = [voice for voice in separator.take() if voice.speaker.name == "A"]
    ends = [0] + [voice.offset + len(voice.samples) for voice in voices]
    assert sum(voice.offset != end for voice, end in zip(voices, ends, strict=False)) == 1
    assert all(voice.time == pytest.approx(50 + voice.offset / 16000) for voice in voices)


def test_four_talkers_on_an_array_all_have_audio():
    talkers = [
        Talker(name, azimuth) for name, azimuth in zip("ABCD", (0, 90, 180, -90), strict=True)
    ]
    scene = Scene(3, talkers, [(name, 0, 3) for name in "ABCD"], microphones=SQUARE)
    meeting = simulate(scene)
    voices, _ = run_separator(meeting, meeting.inputs(), method=create_oracle(meeting.truth))
    images = {name: meeting.alone(name) for name in "ABCD"}
    for name, image in images.items():
        assert compute_sir_gain_db(voices[name], image, sum(images.values()) - image) > 6


def test_talkers_at_one_azimuth_are_separated_by_elevation_under_a_pitched_head():
    talkers = [Talker("A", 10, elevation_deg=40), Talker("B", 10, elevation_deg=-20)]
    tetrahedron = Microphones(0.04 * np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]))
    turns = [("A", 0, 3), ("B", 0, 3)]
    meeting = simulate(Scene(3, talkers, turns, pitch_deg=25, microphones=tetrahedron))
    voices, _ = run_separator(meeting, meeting.inputs(), method=create_oracle(meeting.truth))
    assert compute_sir_gain_db(voices["A"], meeting.alone("A"), meeting.alone("B")) > 6


def test_non_speech_source_is_suppressed_as_an_interferer():
    scene = Scene(3, TALKERS[:1], [("A", 0, 3)], sounds=[Sound("music", 0, 3, -50)], noise_db=None)
    meeting = simulate(scene)
    speech, gains_db = meeting.alone("A"), []
    for truth in (meeting.truth, GroundTruth(replace(scene, sounds=()))):
        voices, _ = run_separator(meeting, meeting.inputs(), method=create_oracle(truth))
        gains_db.append(compute_sir_gain_db(voices["A"], speech, meeting.audio - speech))
    assert gains_db[0] > gains_db[1] + 3


@pytest.mark.parametrize("playback", [False, True], ids=["flag", "playback"])
def test_robot_voice_is_25_db_down_in_the_last_talkers_audio(playback):
    meeting = simulate(Scene(8, TALKERS[:1], [("A", 0.2, 2.5)], robot_turns=[(3, 7)]))
    voices, _ = run_separator(meeting, meeting.inputs(playback=playback))
    output, microphone = sum(voices.values()), meeting.audio[:, 0]
    assert compute_power_ratio_db(output[16000:40000], microphone[16000:40000]) > -10
    assert np.mean(output[48000:] ** 2) < 10**-2.5 * np.mean(microphone[48000:] ** 2)


def test_full_lookahead_keeps_the_onset_of_a_speaker_who_is_confirmed_late():
    meeting = simulate(Scene(2, TALKERS[:1], [("A", 0.6, 2)]))
    expected, late = (
        run_separator(
            meeting,
            meeting.inputs(chunk_s=0.05),
            lookahead_s=FULL_LOOKAHEAD_S,
            method=create_oracle(meeting.truth, confirmation_s),
        )[0]["A"][9600:14400]
        for confirmation_s in (0, 0.3)
    )
    assert (late - expected).std() < 0.1 * expected.std()


def test_projections_match_the_rotation_matrix():
    azimuth, elevation, pitch, roll, out = 0.7, -0.3, 0.4, 0.2, np.zeros(3)
    compute_projections(np.eye(3), azimuth, elevation, np.array([pitch, roll]), out)
    direction = Rotation.from_euler("ZY", [azimuth, -elevation]).apply([1, 0, 0])
    np.testing.assert_allclose(out, Rotation.from_euler("YX", [pitch, roll]).inv().apply(direction))


def test_direct_spectra_match_the_plain_wiener_formula():
    vectors = np.exp(2j * np.pi * np.random.default_rng(0).random((16, 2)))
    spectrum, masks = vectors @ [0.7, 0.2j], np.array([[0.8], [0.2]], np.float32)
    beams, gram = vectors.conj().T @ spectrum, vectors.conj().T @ vectors
    split = (np.stack([x.real, x.imag], -1)[..., None].astype(np.float32) for x in (beams, gram))
    out = estimate_direct_spectra(*split, masks)
    noise = np.diag(16 * LEAKAGE * (1 - masks[:, 0]) / masks[:, 0])
    np.testing.assert_allclose(
        out[..., 0] @ [1, 1j], np.linalg.solve(gram + noise, beams), atol=1e-4
    )


def test_files_are_aligned_merged_and_safely_named(tmp_path):
    first, twin, other = Speaker(0, "../Ann"), Speaker(1, "S1"), Speaker(2, "..:ann")
    segment = np.full(100, 0.25, np.float32)
    with SeparatedAudioWriter(tmp_path) as files:
        files.add_audio(
            Voice(each, 0, 200 * each.id, segment, 16000) for each in (first, twin, other)
        )
        paths = files.finish(Meeting([], [Turn(first, 0, 1), Turn(other, 1, 2)], {1: 0}))
    assert sorted(tmp_path.iterdir()) == paths == [tmp_path / "_Ann.flac", tmp_path / "_ann_2.flac"]
    np.testing.assert_array_equal(soundfile.read(paths[0])[0], np.repeat([1, 0, 1, 0, 0], 100) / 4)
