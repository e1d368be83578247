import array
import io
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
import robot_messages as robot
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from robot_messages import EPOCH, RATE, concatenate_samples, generate_noise, push_all, to_pcm16

from robot_audition.errors import InputError
from robot_audition.io.messages.input_decoder import InputDecoder
from robot_audition.io.messages.mp3 import is_mp3
from robot_audition.io.messages.pcm import parse_sample_format
from robot_audition.io.messages.typestore import create_header, create_message
from robot_audition.settings.input_decoder import InputDecoderSettings
from robot_audition.tracking.inputs import RobotSpeaking

seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)
INFO = [(EPOCH, "/audio_info", robot.create_audio_info())]
SOUND = generate_noise()
PCM = to_pcm16(SOUND).tobytes()


def decode_records(records, **options):
    return push_all(InputDecoder(InputDecoderSettings(**options)), records)


def assert_timed_from(chunks, start):
    counts = np.cumsum([0] + [len(chunk.samples) for chunk in chunks[:-1]])
    np.testing.assert_allclose([c.time - start for c in chunks], counts / RATE, atol=2e-6)


def encode_mp3(rate=RATE, channels=1):
    file = io.BytesIO()
    soundfile.write(file, generate_noise(3, channels), rate, format="MP3")
    return file.getvalue()


@pytest.mark.parametrize("driver", robot.DRIVERS)
@pytest.mark.parametrize("size", [160, 2720])
def test_every_driver_gives_the_same_samples_at_the_same_times(driver, size):
    chunks = decode_records(robot.create_audio_records(SOUND, driver, size))
    np.testing.assert_array_equal(concatenate_samples(chunks), SOUND)
    assert_timed_from(chunks, EPOCH)


@seeded
@given(st.integers(37, 5000), st.booleans())
def test_bytes_may_be_cut_anywhere(size, stamped):
    chunks = decode_records(INFO + robot.create_byte_records(PCM, size, stamped=stamped))
    np.testing.assert_array_equal(concatenate_samples(chunks), SOUND)
    assert_timed_from(chunks, EPOCH)


@seeded
@given(st.sets(st.integers(1, 28), max_size=6))
def test_left_stays_left_when_messages_that_end_mid_sample_are_lost(lost):
    steady = to_pcm16(np.tile([0.25, -0.5], (8000, 1))).tobytes()
    records = [r for k, r in enumerate(robot.create_byte_records(steady, 1001)) if k not in lost]
    for chunk in decode_records(INFO + records):
        assert (chunk.samples[1:] == [0.25, -0.5]).all()


def test_jittery_stamps_are_not_taken_for_lost_bytes():
    records, rng = robot.create_byte_records(PCM, 1001), np.random.default_rng(0)
    for arrival, _, each in records:
        each.header = create_message(
            "std_msgs/msg/Header", **create_header(arrival + rng.uniform(0, 0.015))
        )
    np.testing.assert_array_equal(concatenate_samples(decode_records(INFO + records)), SOUND)


@seeded
@given(
    st.sampled_from(["8", "16", "24", "24_32", "32"]),
    st.sampled_from("SU"),
    st.sampled_from(["little", "big"]),
    st.lists(st.floats(-1, 1, exclude_max=True), min_size=1, max_size=8),
)
def test_whole_number_formats_against_the_plain_formula(width, sign, order, values):
    bits, size = int(width[:2]), int(width[-2:]) // 8
    whole = [int(value * 2 ** (bits - 1)) for value in values]
    offset = 2 ** (bits - 1) * (sign == "U")
    data = b"".join((n + offset).to_bytes(size, order, signed=sign == "S") for n in whole)
    decoded = parse_sample_format(f"{sign}{width}{order[0]}E").decode_samples(
        np.frombuffer(data, np.uint8)
    )
    np.testing.assert_allclose(decoded, np.array(whole) / 2 ** (bits - 1), atol=1e-7)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("signed_8", b"\x40\xc0"),
        ("unsigned_16", b"\x00\xc0\x00\x40"),
        ("signed_24", b"\x00\x00\x40\x00\x00\xc0"),
        ("signed_padded_24", b"\x00\x00\x40\x00\x00\x00\xc0\xff"),
        ("unsigned_padded_24", b"\x00\x00\xc0\x00\x00\x00\x40\x00"),
        ("float", np.array([0.5, -0.5], "<f4").tobytes()),
        ("double", np.array([0.5, -0.5], "<f8").tobytes()),
    ],
)
def test_introlab_formats(name, data):
    frame = robot.create_audio_message("introlab", SOUND[:1], EPOCH)
    frame.format, frame.data = name, array.array("B", data)  # as rclpy holds it
    assert concatenate_samples(decode_records([(EPOCH, "/audio", frame)])).tolist() == [[0.5, -0.5]]


@pytest.mark.parametrize(
    ("code", "field", "data"),
    [
        (1, "float32", array.array("f", [0.5, -0.5])),
        (2, "int32", array.array("i", [2**30, -(2**30)])),
        (16, "int8", array.array("b", [64, -64])),
        (32, "uint8", array.array("B", [192, 64])),
    ],
)
def test_portaudio_formats(code, field, data):
    frame = robot.create_audio_message("portaudio", SOUND[:1], EPOCH)
    frame.audio.info.format = code
    frame.audio.audio_data = SimpleNamespace(**{f"{field}_data": data})
    assert concatenate_samples(decode_records([(EPOCH, "/audio", frame)])).tolist() == [[0.5, -0.5]]


@pytest.mark.parametrize("order", [[3, 5, 0, 2], [0, 2, 3, 5], [5, 2, 3, 0]])
def test_nao_channels_come_out_in_one_order(order):
    frame = robot.create_audio_message("naoqi", np.array([order]) / 8, EPOCH)
    frame.channel_map = order
    assert (8 * concatenate_samples(decode_records([(EPOCH, "/audio", frame)]))).tolist() == [
        [3, 5, 0, 2]
    ]


def test_audio_waits_for_its_info_and_says_so():
    decoder = InputDecoder(InputDecoderSettings())
    assert push_all(decoder, robot.create_byte_records(PCM, 1001)) == []
    assert "AudioInfo" in decoder.get_problems()[0].message
    np.testing.assert_array_equal(concatenate_samples(push_all(decoder, INFO)), SOUND)
    assert decoder.get_problems() == []


def test_only_the_last_seconds_wait_and_they_stay_in_step():
    sound = generate_noise(9)
    decoded = concatenate_samples(
        decode_records(robot.create_byte_records(to_pcm16(sound).tobytes(), 1001) + INFO)
    )
    assert 5 * RATE < len(decoded) < 7 * RATE
    np.testing.assert_array_equal(decoded[1:], sound[1 - len(decoded) :])


def test_settings_replace_the_info_and_a_wav_header_is_skipped():
    file = io.BytesIO()
    soundfile.write(file, SOUND, RATE, "PCM_16", format="WAV")
    records = robot.create_byte_records(file.getvalue(), 1001, stamped=False)
    decoded = concatenate_samples(decode_records(records, audio_rate=RATE, audio_channels=2))
    np.testing.assert_array_equal(decoded, SOUND)


@pytest.mark.parametrize("known", ["info", "settings", "nothing"])
@pytest.mark.parametrize(("rate", "channels", "skip"), [(16_000, 1, 0), (44_100, 2, 777)])
def test_mp3_is_never_read_as_pcm(known, rate, channels, skip):
    assumed = {"audio_rate": RATE, "audio_channels": 2} if known == "settings" else {}
    decoder = InputDecoder(InputDecoderSettings(**assumed))
    records = robot.create_byte_records(encode_mp3(rate, channels)[skip:], 200)
    if known == "info":
        records.insert(0, (EPOCH, "/audio_info", robot.create_audio_info(coding="mp3")))
    refusals = []
    for record in records:
        try:
            assert push_all(decoder, [record]) == []
        except InputError as error:
            refusals.append(str(error))
    assert refusals and all("MP3" in each and "format:=wave" in each for each in refusals)
    restarted = INFO + robot.create_byte_records(PCM, 1001, EPOCH + 10)
    np.testing.assert_array_equal(concatenate_samples(push_all(decoder, restarted)), SOUND)


@pytest.mark.parametrize("level", [0.0002, 0.03, 1])
def test_pcm_is_not_taken_for_mp3(meeting, level):
    data = to_pcm16(meeting.audio * level / meeting.audio.max()).tobytes()
    assert not any(is_mp3(data[at : at + 9000]) for at in range(0, len(data), 9000))


@pytest.mark.parametrize("driver", ["ours", "portaudio", "introlab", "naoqi"])
@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"channels": 1_000_000}, "1000000 channels"),
        ({"channels": 0}, "0 channels"),
        ({"rate": 0}, "0 Hz"),
        ({"rate": 2**31 - 1}, "Hz"),
        ({"channels": 3}, "whole number"),
    ],
)
def test_absurd_headers_are_refused_without_allocating(driver, fields, named):
    decoder, absurd = (
        InputDecoder(InputDecoderSettings()),
        robot.create_audio_message(driver, SOUND[:160], EPOCH, **fields),
    )
    tracemalloc.start()
    with pytest.raises(InputError, match=named):
        push_all(decoder, [(EPOCH, "/audio", absurd)])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500_000
    assert len(push_all(decoder, robot.create_audio_records(SOUND[:160], driver))) == 1


@pytest.mark.parametrize("fields", [{"channels": 0}, {"rate": 0}, {"sample_format": "mu-law"}])
def test_absurd_info_is_refused(fields):
    with pytest.raises(InputError):
        decode_records([(EPOCH, "/audio_info", robot.create_audio_info(**fields))])


@seeded
@given(st.binary(max_size=64), st.sampled_from(["signed_24", "float", "double", "x"]), st.data())
def test_any_frame_gives_samples_of_its_shape_or_an_input_error(data, name, draw):
    frame = robot.create_audio_message(
        "introlab", SOUND[:1], EPOCH, channels=draw.draw(st.integers(0, 4))
    )
    frame.format, frame.data = name, data
    try:
        chunks = decode_records([(EPOCH, "/audio", frame)])
    except InputError:
        return
    size = {"signed_24": 3, "float": 4, "double": 8}[name]
    assert sum(chunk.samples.size for chunk in chunks) * size == len(data)
    assert all(chunk.samples.shape[1] == frame.channel_count for chunk in chunks)


def test_a_stamp_years_ahead_is_refused_unless_the_clock_stays_there():
    decoder = InputDecoder(InputDecoderSettings())

    def push(stamp):
        return push_all(
            decoder, [(EPOCH, "/audio", robot.create_audio_message("ours", SOUND[:9], stamp))]
        )

    push(EPOCH)
    with pytest.raises(InputError, match="ahead"):
        push(EPOCH + 3e8)
    assert push(EPOCH + 0.02)
    for _ in range(20):
        with pytest.raises(InputError):
            push(EPOCH + 3e8)
    assert push(EPOCH + 3e8)


def test_zero_stamps_are_replaced_by_arrival_times():
    records = robot.create_audio_records(SOUND)
    for *_, each in records:
        each.header = create_message("std_msgs/msg/Header")
    chunks = decode_records(records)
    np.testing.assert_array_equal(concatenate_samples(chunks), SOUND)
    assert_timed_from(chunks, EPOCH)


def test_simulated_time_may_start_at_zero_while_arrivals_are_on_the_wall_clock():
    records = [
        (EPOCH + t, topic, m) for t, topic, m in robot.create_audio_records(SOUND, start=0.0)
    ]
    speaks = (EPOCH + 0.5, "/robot_speaking", create_message("std_msgs/msg/Bool", data=True))
    *chunks, switch = decode_records([*records, speaks])
    assert_timed_from(chunks, 0.0)
    assert switch == RobotSpeaking(pytest.approx(0.5), True)
