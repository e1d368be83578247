import numpy as np
import pytest

from robot_audition.errors import InputError
from robot_audition.io.microphone_file import (
    describe_microphones,
    format_microphones,
    load_microphones,
)
from robot_audition.io.presets import PRESETS
from robot_audition.microphones import MeasuredDelays, Microphones

# As the first release writes it. Every later one must read it.
VERSION_1 = """\
version: 1
head_radius_m: 0.07
channels: [1, 0]
inverted: [1]
motion_sign: -1
audio_offset_s: 0.1
measured:
  azimuth_deg: [-90.0, 90.0]
  frequency_hz: [500.0, 4000.0]
  delay_us:
  - [-600.0, -500.0]
  - [600.0, 500.0]
"""


@pytest.fixture
def load(tmp_path):
    def load_text(text, name="mics.yaml"):
        (tmp_path / name).write_text(text)
        return load_microphones(tmp_path / name)

    return load_text


def test_the_default_is_a_head():
    assert load_microphones(None).positions_m is load_microphones("").positions_m is None


def test_a_pair_has_its_left_microphone_first():
    positions = load_microphones("Pair_4.5cm").positions_m
    np.testing.assert_allclose(positions, [[0, 0.0225, 0], [0, -0.0225, 0]])


@pytest.mark.parametrize("name", PRESETS)
def test_preset_round_trips_through_yaml(load, name):
    preset = load_microphones(name.upper())
    assert format_microphones(load(format_microphones(preset))) == format_microphones(preset)


def test_a_calibration_is_read_and_written(load):
    head = load(VERSION_1)
    assert (head.channels, head.inverted, head.motion_sign) == ((1, 0), (1,), -1)
    assert head.compute_itd(np.radians([45.0]), np.array([500.0])) == pytest.approx(300e-6)
    delays = np.array([[-600, -500], [600, 500]]) * 1e-6
    measured = MeasuredDelays(np.radians([-90, 90]), np.array([500.0, 4000]), delays)
    assert format_microphones(Microphones(None, 0.07, measured, (1, 0), (1,), -1, 0.1)) == VERSION_1


def test_a_file_may_override_preset_channels_or_omit_z(load):
    assert load("Preset: respeaker\nchannels: [0, 1, 2, 3]").channels == (0, 1, 2, 3)
    assert load("positions_m: [[0, 5e-2], [0, -.05]]").positions_m.tolist()[0] == [0, 0.05, 0]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("positions_m: [[0, 20, 0], [0, -20, 0]]", "give metres"),
        ("positions_m: [[0, 2, 0], [0, -2, 0]]", "give metres"),
        ("head_radius_m: 87.5", "in metres"),
        ("positions_m: [[0, 0,05, 0], [0, -0,05, 0]]", "decimal points"),
        ("positions_m: [[0, 0.1, 0], [0, 0]]", "one length"),
        ("positions_m: [0, 0.1, 0]", "give a list"),
        ("positions_m: [[0, 0.1, 0]]", "2 to 16"),
        (f"positions_m: {[[i / 100, 0, 0] for i in range(17)]}", "2 to 16"),
        ("positions_m: [[0, 0.1, 0], [0, 0.1, 0]]", "same position"),
        ("positions_m: [[0, 0, 0], [0, 0, 0.1]]", "vertical"),
        ("positions_m: [[0, .nan, 0], [0, 0, 0.1]]", "give a number"),
        ("positions: [[0, 0.1, 0], [0, 0, 0]]", "mics.yaml.*positions.*positions_m"),
        ("preset: respeaker\nhead_radius_m: 0.1", "keep one"),
        ("preset: nao", "nao-v4"),
        ("channels: [0, 0]", "distinct integers"),
        ("channels: [0, 1, 2]", "each of the 2"),
        ("inverted: [2]", "0 to 1"),
        ("motion_sign: 0", "-1"),
        ("audio_offset_s: 100", "give seconds"),
        ("version: 2\nnovelty: 1", "update"),
        ("version: 1", "describes no microphones"),
        (VERSION_1.rsplit("  - ", 1)[0], "damaged"),
    ],
)
def test_a_bad_file_is_rejected_with_the_fix(load, text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        load(text)


def test_an_unknown_name_lists_the_presets():
    with pytest.raises(InputError, match=r"neither a file nor a preset.*respeaker.*nao-v5"):
        load_microphones("nao")


def get_quadrants_by_channel(microphones):
    quadrants = np.sign(microphones.positions_m[:, :2]).tolist()
    return dict(zip(microphones.channels, quadrants, strict=True))


def test_xvf3800_channels_run_clockwise_from_front_left():
    expected = {2: [1, 1], 3: [1, -1], 4: [-1, -1], 5: [-1, 1]}
    assert get_quadrants_by_channel(load_microphones("respeaker-xvf3800")) == expected


def test_stored_xvf3800_file_with_explicit_channels_keeps_its_geometry(load):
    # Release 0.1 listed the corners as front right, front left, rear left, rear right.
    stored = load("preset: respeaker-xvf3800\nchannels: [5, 4, 3, 2]")
    assert get_quadrants_by_channel(stored) == {5: [1, -1], 4: [1, 1], 3: [-1, 1], 2: [-1, -1]}


def test_description_names_the_rig_and_its_source():
    assert "8.75 cm (the default" in describe_microphones(Microphones(), None)
    pair = load_microphones("pair-7cm")
    assert describe_microphones(pair, "rigs/a.yaml") == "2 microphones, 7 cm across (a.yaml)"


TRIANGLE_M = [[0.05, 0, 0], [0, 0.04, 0], [0, 0, 0.03]]
ODAS = """\
# A comment
version = "2.1";
mapping: { map: (2, 3, 5); }
general: {
    epsilon = 1E-20;
    mics = (
        { mu = ( +0.050, +0.000, +0.000 ); angle = ( 80.0, 100.0 ); },
        { mu = ( +0.000, +0.040, +0.000 ); },  // another comment
        { mu = [ 0.0, 0.0, 0.03 ]; }
    );
};
"""
HARK = """\
<?xml version="1.0" encoding="UTF-8"?>
<hark_xml version="1.3">
  <positions type="microphone" coordinate="cartesian">
    <position x="0" y="0.04" z="0" id="1" path=""/>
    <position x="0.05" y="0" z="0" id="0" path=""/>
    <position x="0" y="0" z="0.03" id="2" path=""/>
  </positions>
</hark_xml>
"""
HARK_POLAR_MM = """\
<hark_xml version="1.3"><positions type="microphone" coordinate="polar">
  <position azimuth="0" elevation="0" radius="50" id="0"/>
  <position azimuth="90" elevation="0" radius="40" id="1"/>
  <position azimuth="0" elevation="90" radius="30" id="2"/>
</positions></hark_xml>
"""


@pytest.mark.parametrize(
    ("name", "text", "channels"),
    [("a.cfg", ODAS, (1, 2, 4)), ("a.xml", HARK, None), ("a.XML", HARK_POLAR_MM, None)],
)
def test_odas_and_hark_positions_are_read(load, name, text, channels):
    microphones = load(text, name)
    np.testing.assert_allclose(microphones.positions_m, TRIANGLE_M, atol=1e-12)
    assert microphones.channels == channels


@pytest.mark.parametrize(
    ("name", "text", "expected_message"),
    [
        ("a.cfg", ODAS.replace("(2, 3, 5)", "(0, 1, 2)"), "counted from 1"),
        ("a.cfg", ODAS.replace("(2, 3, 5)", "(2, 3)"), "3 distinct channels"),
        ("a.cfg", ODAS.replace("mics", "speakers"), "general.mics"),
        ("a.cfg", ODAS.replace("+0.050", "50.0"), "give metres"),
        ("a.cfg", ODAS[:-12], "not a valid ODAS"),
        ("a.cfg", f'@include "other.cfg"\n{ODAS}', "@include"),
        ("a.xml", HARK.replace('"microphone"', '"tsp"'), "expected 1"),
        ("a.xml", HARK.replace("cartesian", "spherical"), "cartesian or polar"),
        ("a.xml", HARK.replace('id="2"', 'id="1"'), "distinct id"),
        ("a.xml", HARK.replace('x="0.05" ', ""), "x of <position> number 2 is empty"),
        ("a.xml", HARK[:-12], "not valid XML"),
    ],
)
def test_bad_odas_or_hark_file_is_rejected(load, name, text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        load(text, name)
