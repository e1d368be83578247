import csv
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from fake_alsa_device import create_fake_alsa_device, needs_portaudio
from single_mic_fixtures import (
    POSES,
    generate_background_noise,
    get_training_clips,
    get_unseen_talker_clips,
    render_speech,
    write_clips,
)

from robot_audition.cli.main import main
from robot_audition.cli.single_mic.enroll import format_instruction, format_level_meter
from robot_audition.io.single_mic.enrolment import Enrolment, Plan
from robot_audition.io.single_mic.manifest import read_manifest
from robot_audition.io.single_mic_model import load_model
from robot_audition.simulation.single_mic_room import split_speech_segments
from robot_audition.simulation.speech_corpus import load_speech_sample
from robot_audition.single_mic.labels import Pose, Position

HEADER = "file,position_deg,orientation_deg\n"


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty directory, and returns all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run_command(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(["single-mic", *line.split()])
        printed = "".join(capsys.readouterr())
        assert (stop.value.code or 0) == status, printed
        return printed

    return run_command


def read_csv_rows(name):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


def test_long_recordings_train_and_any_file_is_predicted(run_command):
    lines = [HEADER, "silent.wav,40,0\n"]
    soundfile.write("silent.wav", np.zeros(8000), 16_000)
    for number, pose in enumerate([POSES[0], POSES[2], POSES[3]] * 3):
        take = np.concatenate(
            [
                generate_background_noise(1),
                render_speech(pose, 4, number // 3, voice=0),
                generate_background_noise(2),
            ]
        )
        soundfile.write(f"{number}.flac", take, 16_000)
        lines.append(f"{number}.flac,{pose.position.name},{pose.orientation_deg}\n")
    Path("m.csv").write_text("".join(lines))
    assert "No speech was found in silent.wav (m.csv, line 2)" in run_command(
        "train m.csv --out model"
    )

    away, other = render_speech(POSES[2], 3), render_speech(POSES[3], 3)
    soundfile.write("fast.wav", soxr.resample(away, 16_000, 48_000), 48_000)
    soundfile.write("stereo.wav", np.column_stack([away, other]), 16_000)
    run_command("predict model fast.wav stereo.wav silent.wav --out out.csv")
    fast, stereo, silent = read_csv_rows("out.csv")
    for row in fast, stereo:
        assert (row["position_deg"], row["orientation_deg"], row["known"]) == ("40", "180", "true")
        assert float(row["facing_probability"]) < 0.2
    assert (silent["position_deg"], silent["orientation_deg"], silent["known"]) == ("", "", "false")
    assert " 120 " in run_command("predict model stereo.wav --channel 1")
    assert "has 2 channels" in run_command("predict model stereo.wav --channel 2", 1)

    soundfile.write(
        "two.wav",
        np.concatenate([generate_background_noise(1), away, generate_background_noise(1), other]),
        16_000,
    )
    run_command("predict model two.wav --each-utterance --out out.csv")
    first, *_, last = read_csv_rows("out.csv")
    assert (first["position_deg"], last["position_deg"]) == ("40", "120")
    assert float(first["start_s"]) == pytest.approx(1, abs=0.2)
    Path("model.npz").write_bytes(Path("model").read_bytes())
    assert run_command("predict . two.wav") == run_command("predict model two.wav")
    assert "is a directory" in run_command("predict model .", 1)
    for input_name in ("m.csv", "model", "0.flac"):
        assert "would overwrite" in run_command(f"predict model m.csv --out {input_name}", 1)


def test_bad_training_input_is_named_and_nothing_is_written(run_command, tmp_path):
    write_clips(tmp_path, get_training_clips()[28:34])
    assert "line 6: The class '40 turned 90°' has too few" in run_command(
        "train train.csv --out model", 1
    )
    Path("train1.wav").write_text("not audio")
    assert "line 3: Cannot read train1.wav" in run_command("train train.csv --out model", 1)
    assert "needs clean speech" in run_command("train train.csv --method paper --out model", 1)
    assert not Path("model").exists()


def test_the_papers_method_reuses_its_clean_model(run_command, tmp_path):
    Path("clean").mkdir()
    values = split_speech_segments(load_speech_sample(0).samples)[:10]
    for number, word in enumerate(values):
        soundfile.write(f"clean/{number}.wav", word / 20, 16_000)
    Path("clean/text.tsv").write_text("".join(f"{k}\tAh.\n" for k in range(len(values))))
    bright = [Pose(Position("dull")), Pose(Position("bright"))]
    clips = [
        replace(clip, pose=bright[k % 2], samples=np.diff(clip.samples, k % 2 * 2))
        for k, clip in enumerate(get_training_clips()[:24])
    ]
    write_clips(tmp_path, clips[:16]), write_clips(tmp_path, clips[16:], "test")
    run_command("train-clean clean --out hmms")
    run_command("train train.csv --method paper --clean hmms --out model")
    run_command("predict model test.csv --out out.csv")
    values = [row["position_deg"] for row in read_csv_rows("out.csv")]
    assert np.mean(np.array(values) == ["dull", "bright"] * 4) > 0.8
    assert "is a clean-speech model" in run_command("predict hmms test.csv", 1)
    run_command("evaluate train.csv --method paper --clean model --folds 2")
    assert "mean transfer function" in Path("evaluation.html").read_text()


def test_the_evaluation_has_the_papers_tables_and_keeps_names_as_text(run_command, tmp_path):
    def to_stereo(clip):
        position = Position("<b>$_$</b>") if clip.pose.position.name == "40" else clip.pose.position
        pair = np.column_stack([clip.samples, np.roll(clip.samples, 7)])
        return replace(clip, samples=pair, pose=replace(clip.pose, position=position))

    write_clips(tmp_path, [to_stereo(clip) for clip in get_training_clips()[::3]])
    write_clips(tmp_path, [to_stereo(clip) for clip in get_unseen_talker_clips()[::4]], "test")
    printed = run_command("evaluate train.csv --test test.csv --spacing 0.3 --out page.html")
    assert printed.split("position (%)", 1)[1].split()[0] == "100.0"
    page = Path("page.html").read_text()
    assert [part[0] for part in page.split("The paper's table ")[1:]] == list("1234")
    assert page.count("<img") == 2
    assert page.count('class="labelled matrix"') == 3
    assert ">60.0<" in page
    assert "<b>" not in page


def test_mono_evaluation_has_no_empty_table_and_gives_positions_in_degrees(run_command, tmp_path):
    write_clips(tmp_path, get_training_clips()[::3])
    write_clips(tmp_path, get_unseen_talker_clips()[::4], "test")
    run_command("evaluate train.csv --test test.csv --out page.html")
    page = Path("page.html").read_text()
    assert [part[0] for part in page.split("The paper's table ")[1:]] == list("124")
    assert "Takashima, Takiguchi and Ariki" in page
    assert "40° turned " in page
    assert ">40</th>" not in page


def test_enrolment_runs_in_rounds_and_can_be_resumed_and_extended(tmp_path):
    plan, sofa = Plan(["sofa", "door=40"], ["0", "90"], takes=2), Position("sofa")
    enrolment = Enrolment(tmp_path)
    enrolment.write_plan(plan)
    remaining = enrolment.list_remaining_takes(plan)
    assert [take for take, _ in remaining] == [1] * 4 + [2] * 4
    assert remaining[3][1] == Pose(Position("door", 40), 90)
    for _, pose in remaining[:3]:
        enrolment.save_take(pose, generate_background_noise(0.1))
    resumed = Enrolment(tmp_path)
    assert resumed.list_remaining_takes(resumed.read_plan()) == remaining[3:]
    more = replace(plan, positions=["Sofa", "-30"], takes=1)
    assert {pose.position for _, pose in resumed.list_remaining_takes(more)} == {
        Position.from_azimuth(-30)
    }
    assert "turn 90 degrees right" in format_instruction(Pose(sofa, 270))
    assert format_level_meter(np.array([0.1])) == f"[{'#' * 20}{'.' * 10}]  -20 dB"


@needs_portaudio
def test_enroll_records_a_real_device_repeats_a_silent_take_and_trains(tmp_path):
    takes = [render_speech(pose, 1.8, seed) for seed in (1, 2) for pose in (POSES[0], POSES[3])]
    sound = soxr.resample(
        np.concatenate([generate_background_noise(2), *takes, generate_background_noise(2)]),
        16_000,
        44_100,
    )
    command = [sys.executable, "-m", "robot_audition.cli.main", "single-mic", "enroll", "room"]
    command += "--place sofa --place 120 --orientation none --takes 2 --seconds 2".split()  # noqa: SIM905
    result = subprocess.run(
        [*command, "--countdown", "0"],
        cwd=tmp_path,
        env=create_fake_alsa_device(tmp_path, sound),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("No speech was heard") == 1
    assert "No class is often taken for another" in result.stdout
    assert len(read_manifest(tmp_path / "room/manifest.csv")) == 4
    model, _ = load_model(tmp_path / "room/model.npz")
    assert model.predict(render_speech(POSES[0], 2, voice=2)).pose.position.name == "sofa"
