import io
import json
import zipfile

import numpy as np
import pytest
import soundfile
from single_mic_fixtures import POSES, get_trained_model, render_speech

from robot_audition.errors import InputError
from robot_audition.io.single_mic.clean_speech_corpus import convert_to_phonemes, read_clean_speech
from robot_audition.io.single_mic.manifest import read_manifest, write_manifest
from robot_audition.io.single_mic_model import load_model, save_model
from robot_audition.single_mic.labels import Pose, Position
from robot_audition.single_mic.rtf_features import extract_rtf_features, get_cepstral_envelope

HEADER = "file,position_deg,orientation_deg\n"


@pytest.fixture
def parse_manifest(tmp_path):
    def parse_text(text):
        for name in "ab":
            (tmp_path / f"{name}.wav").touch()
        (tmp_path / "m.csv").write_text(text, encoding="utf-8")
        return [entry.pose for entry in read_manifest(tmp_path / "m.csv")]

    return parse_text


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "a.wav,22.5,-90\nb.wav,22.5,-90\n",
        "My room\n\nFile;Position (deg);Orientation\na.wav;22,5;-90°\n\nb.wav; 22,50 ;270\n",
        "orientation_deg\tfile\tposition_deg\tnote\n-90\t.\\a.wav\t22.5\tx\n-90.0\tb.wav\t22.5\t\n",
        HEADER + "a.wav,22.5,-90\nb.wav,-337.5,-90\n./a.wav,22.5,-90\n",
    ],
)
def test_untidy_manifests_read_as_the_clean_one(parse_manifest, text):
    assert parse_manifest(text) == [Pose(Position.from_azimuth(22.5), -90)] * 2


def test_positions_may_have_names(parse_manifest):
    assert (
        parse_manifest("file,position_deg\na.wav,Sofa\nb.wav,sofa \n")
        == [Pose(Position("Sofa"))] * 2
    )


def test_a_written_manifest_reads_back(parse_manifest, tmp_path):
    poses = [Pose(Position("=door, left", -40, 2.5), 45), Pose(Position.from_azimuth(10))]
    write_manifest(tmp_path / "w.csv", list(zip(["a.wav", "b.wav"], poses, strict=True)))
    assert parse_manifest((tmp_path / "w.csv").read_text()) == poses


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "a.wav,0,0\nc.wav,0,0\n", "line 3: there is no file c.wav"),
        (HEADER + "a.wav,0,left\n", "line 2: orientation_deg is 'left'"),
        (HEADER + "a.wav,4o,0\n", "line 2: position_deg is '4o'"),
        (HEADER + "a.wav,40,0\nb.wav,about 40,0\n", "line 3: position_deg is 'about 40'"),
        (HEADER + "a.wav,,0\n", "line 2 has no position"),
        (HEADER + "a.wav,400,0\n", "from -360 to 360"),
        (HEADER + "a.wav,0,0\nb.wav,0,\n", "line 3 has no orientation_deg"),
        (HEADER + "a.wav,0,0\na.wav,0,45\n", "give each file one label"),
        (HEADER + "a.wav,0.7,0\nb.wav,1.57,0\n", "position_deg runs only .* radians"),
        (HEADER + "a.wav,40,0\nb.wav,40,3.14\n", "orientation_deg runs only .* radians"),
        (HEADER, "has 0 rows"),
        ("file,position_deg,orientation_rad\na.wav,0,1\n", "column orientation_rad"),
        ("file,room\na.wav,0\n", "no column position_deg"),
    ],
)
def test_a_bad_row_is_named(parse_manifest, text, message):
    with pytest.raises(InputError, match=message):
        parse_manifest(text)


@pytest.fixture
def model_file(tmp_path):
    save_model(tmp_path / "model", get_trained_model(), channel=1)
    return tmp_path / "model"


def replace_arrays(path, **changes):
    with np.load(path) as archive:
        arrays = {
            name: value for name, value in {**archive, **changes}.items() if value is not None
        }
    with path.open("wb") as file:
        np.savez(file, **arrays)


def test_saved_model_predicts_the_same(model_file):
    model, channel = load_model(str(model_file))
    assert channel == 1
    assert model.predict(render_speech(POSES[0], 1)) == get_trained_model().predict(
        render_speech(POSES[0], 1)
    )


def test_a_newer_model_asks_for_an_upgrade(model_file):
    with np.load(model_file) as archive:
        header = json.loads(archive["header"].tobytes()) | {"version": 3}
    replace_arrays(model_file, header=np.frombuffer(json.dumps(header).encode(), np.uint8))
    with pytest.raises(InputError, match=r"newer model .*upgrade"):
        load_model(model_file)


@pytest.mark.parametrize(
    "changes",
    [
        {"header": None},
        {"usual": None},
        {"usual": np.array([{}, {}])},  # would need pickle
        {"usual": np.array([np.nan, 1])},
        {"means": np.ones((5, 7))},
        {"envelope_1": None},
        {"envelope_1": np.ones((7, 3))},
        {"weights_1": np.ones((12, 3, 100))},
    ],
)
def test_invalid_arrays_are_rejected(model_file, changes):
    replace_arrays(model_file, **changes)
    with pytest.raises(InputError, match="damaged"):
        load_model(model_file)


def test_corrupt_bytes_are_rejected(model_file):
    content, huge, header = model_file.read_bytes(), io.BytesIO(), io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**14,)}
    )
    with zipfile.ZipFile(huge, "w") as archive:
        archive.writestr("header.npy", header.getvalue())
    for data in (
        content[:-500],
        content[:9000] + b"x" * 9 + content[9009:],
        b"file\n",
        huge.getvalue(),
    ):
        model_file.write_bytes(data)
        with pytest.raises(InputError, match="damaged"):
            load_model(model_file)


def test_transcripts_become_phonemes():
    assert " ".join(convert_to_phonemes("Don't, Tom!")) == "sil d ow n t sil t aa m sil"
    assert convert_to_phonemes("Hello qzxwv") == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.lab", "0 0.2 sil\n0.2 0.7 k\n0.7 1.0 a\n"),
        ("a.phn", "0 3200 h#\n3200 11200 k\n11200 16000 a\n"),
        ("a.lab", "0 1000000 silB\n1000000 2000000 sp\n2000000 7000000 k\n7000000 10000000 a\n"),
        ("a.lab", "separator ;\n#\n0.2 125 pau\n0.7 125 k\n1.0 125 a\n"),
    ],
)
def test_label_files_in_any_unit(tmp_path, name, text):
    for file in ("a.wav", "unlabelled.wav"):
        soundfile.write(tmp_path / file, render_speech(POSES[0], 0.8), 16_000)
    (tmp_path / name).write_text(text)
    (sentence,), (skipped,) = read_clean_speech(tmp_path)
    assert sentence.phonemes == ["sil", "k", "a"]
    assert sentence.ends_s == pytest.approx([0.2, 0.7, 1.0])
    assert "unlabelled.wav" in skipped.message


def test_the_features_are_still_those_of_stored_models():
    """A change to them needs a new VERSION, and the old features kept for the old files."""
    noise = np.random.RandomState(0).normal(size=16_000).astype(np.float32)  # a frozen generator
    features = extract_rtf_features([noise])
    assert get_cepstral_envelope(features)[0, ::80] == pytest.approx(
        [0.045, 0.057, 0.056, 0.044, 0.05, 0.083, 0.067], abs=0.001
    )
    assert features[0, :3192:450] == pytest.approx(
        [-1.97, -0.7, -0.27, 0.27, -0.03, -0.53, 1.47, 0.13], abs=0.01
    )
