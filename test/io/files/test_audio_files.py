"""Audio files as recorders leave them."""

import os
import subprocess
import sys

import av
import numpy as np
import pytest
import soundfile

from robot_audition.errors import InputError
from robot_audition.io.files.audio_file import AudioFile, read_audio
from robot_audition.io.recording import get_recording_name, open_recording

RATE = 16_000
NOISE = np.random.default_rng(0).integers(-9000, 9000, (3 * RATE, 3)).astype(np.float32) / 2**15
TONES = 0.3 * np.sin(np.outer(np.arange(3 * RATE) / RATE, [1900, 4400])).astype(np.float32)


def read_all_samples(file):
    return np.concatenate([chunk.samples for chunk in file.iter_chunks(1)])


def encode_audio(path, codec, samples, **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=RATE, layout="stereo")
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples.T), "fltp", "stereo")
        frame.rate, frame.pts = RATE, 0
        container.mux(stream.encode(frame) + stream.encode(None))


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
@pytest.mark.parametrize("declared_frames", [0, 1000, RATE])
@pytest.mark.parametrize("is_riff_size_stale", [True, False])
def test_wav_with_stale_size_is_read_whole(tmp_path, subtype, declared_frames, is_riff_size_stale):
    soundfile.write(path := tmp_path / "a.wav", NOISE, RATE, subtype)
    expected, data = soundfile.read(path, dtype="float32")[0], bytearray(path.read_bytes())
    start = data.index(b"data") + 8
    size = (len(data) - start) // len(NOISE) * declared_frames
    data[start - 4 : start] = size.to_bytes(4, "little")
    if is_riff_size_stale:
        data[4:8] = (start - 8 + size).to_bytes(4, "little")
    path.write_bytes(data + b"\1")  # the writer stopped within a sample
    file = AudioFile(path)
    np.testing.assert_array_equal(read_all_samples(file), expected)
    assert file.duration == pytest.approx(3, abs=0.001)
    assert [problem.code for problem in file.problems] == ["stale_header"]


def test_piped_wav_and_flac_are_read_whole_without_warning(tmp_path):
    for name, placeholder in {"a.wav": (40, b"\xff" * 4), "a.flac": (22, bytes(4))}.items():
        soundfile.write(path := tmp_path / name, NOISE, RATE)
        expected, data = soundfile.read(path, dtype="float32")[0], path.read_bytes()
        path.write_bytes(data[: placeholder[0]] + placeholder[1] + data[placeholder[0] + 4 :])
        file = AudioFile(path)
        np.testing.assert_array_equal(read_all_samples(file), expected)
        assert (file.duration, file.problems) == (3, [])


@pytest.mark.parametrize("tag", [b"LIST" + (5000).to_bytes(4, "little"), b"ID3\3\0\0\0\0\x27\x08"])
def test_metadata_after_samples_is_not_read_as_audio(tmp_path, tag):
    soundfile.write(path := tmp_path / "a.wav", NOISE, RATE)
    path.write_bytes(path.read_bytes() + tag + b"x" * 5000)
    file = AudioFile(path)
    assert (len(read_all_samples(file)), file.problems) == (len(NOISE), [])


@pytest.mark.parametrize(("name", "advice"), [("a.wav", "several WAV"), ("a.aiff", "sox")])
def test_undeclared_data_that_cannot_be_decoded_is_rejected(tmp_path, name, advice):
    soundfile.write(path := tmp_path / name, NOISE, RATE)
    data = path.read_bytes()
    path.write_bytes(data + (data if name == "a.wav" else data[-60_000:]))
    with pytest.raises(InputError, match=advice):
        AudioFile(path)


def test_variable_rate_mp3_without_length_header_is_read_whole(tmp_path):
    # A high bit rate in the first frames makes the estimated length far too short.
    parts = []
    for samples, compression in ((NOISE[: RATE // 2, :2], 0.0), (TONES, 0.9)):
        options = {"bitrate_mode": "CONSTANT", "compression_level": compression}
        soundfile.write(tmp_path / "part.mp3", samples, RATE, **options)
        with av.open(str(tmp_path / "part.mp3")) as container:
            parts += [bytes(packet) for packet in container.demux()]
    (tmp_path / "a.mp3").write_bytes(b"".join(parts))
    assert soundfile.info(tmp_path / "a.mp3").duration < 2
    file = AudioFile(tmp_path / "a.mp3")
    assert len(read_all_samples(file)) / RATE == pytest.approx(file.duration, abs=0.1)
    assert file.duration == pytest.approx(3.6, abs=0.2)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [("a.m4a", "alac", {}), ("a.mp4", "aac", {}), ("a.webm", "libopus", {"live": "1"})],
)
def test_compressed_containers_keep_duration_and_channel_order(tmp_path, name, codec, options):
    encode_audio(tmp_path / name, codec, TONES, **options)
    file = AudioFile(tmp_path / name)
    samples = read_all_samples(file)
    assert (file.channels, file.problems) == (2, [])
    assert [file.duration, len(samples) / file.rate] == pytest.approx([3, 3], abs=0.1)
    peaks_hz = np.abs(np.fft.rfft(samples[: 2 * file.rate], axis=0)).argmax(axis=0) / 2
    np.testing.assert_allclose(peaks_hz, np.array([1900, 4400]) / (2 * np.pi), atol=1)


def test_headerless_file_is_rejected_with_conversion_command(tmp_path):
    NOISE.tofile(tmp_path / "a.raw")
    with pytest.raises(InputError, match=r"sox -t raw .*a\.raw"):
        AudioFile(tmp_path / "a.raw")


def test_directory_with_one_audio_file_is_not_a_recording(tmp_path):
    soundfile.write(tmp_path / "a.wav", NOISE, RATE)
    with pytest.raises(InputError, match=r"no \.mcap"), open_recording(tmp_path):
        pass


def test_file_name_need_not_be_utf8(tmp_path):
    encode_audio(tmp_path / "a.m4a", "alac", TONES)
    soundfile.write(tmp_path / "a.wav", TONES, RATE)
    for suffix in (".m4a", ".wav"):
        path = (tmp_path / f"a{suffix}").rename(tmp_path / (os.fsdecode(b"r\xe9union") + suffix))
        np.testing.assert_allclose(read_audio(path)[0], TONES, atol=1e-4)


def test_plain_wav_does_not_import_ffmpeg(tmp_path):
    soundfile.write(tmp_path / "a.wav", NOISE, RATE)
    code = (
        "import sys, pathlib; from robot_audition.io.files.audio_file import read_audio\n"
        "read_audio(pathlib.Path(sys.argv[1])); sys.exit('av' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "a.wav"], check=True)


@pytest.fixture
def channel_directory(tmp_path):
    (directory := tmp_path / "take").mkdir()
    for channel, name in enumerate(["mic1.wav", "mic2.flac", "mic10.wav"]):
        soundfile.write(directory / name, NOISE[: len(NOISE) - 7 * channel, channel], RATE)
    (directory / "pose.csv").write_text("time,yaw_deg\n0,0\n")
    return directory


@pytest.mark.parametrize(("pattern", "name"), [("", "take"), ("mic*", "mic"), ("*[0-9].*", "take")])
def test_mono_files_are_channels_in_natural_order(channel_directory, pattern, name):
    with open_recording(channel_directory / pattern) as recording:
        samples = np.concatenate([chunk.samples for (chunk,) in recording.batches()])
    np.testing.assert_allclose(samples, NOISE[:-14], atol=1e-4)
    assert get_recording_name(channel_directory / pattern) == name


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [(NOISE, RATE, "3 channels"), (NOISE[:RATE, 0], RATE, "1.00 s"), (NOISE[::2, 0], 8000, "8000")],
)
def test_files_of_different_recordings_are_rejected(channel_directory, samples, rate, cause):
    soundfile.write(channel_directory / "other.wav", samples, rate)
    with pytest.raises(InputError, match=f"other.wav.*{cause}"), open_recording(channel_directory):
        pass


@pytest.mark.parametrize(
    ("name", "subtype"), [("a.wav", "PCM_16"), ("a.wav", "FLOAT"), ("a.flac", "PCM_24")]
)
def test_audio_is_read_as_libsndfile_reads_it(tmp_path, name, subtype):
    soundfile.write(
        tmp_path / name, np.random.default_rng(0).uniform(-1, 1, (40_000, 3)), 8000, subtype
    )
    samples, rate = read_audio(tmp_path / name)
    np.testing.assert_array_equal(samples, soundfile.read(tmp_path / name, dtype="float32")[0])
    assert rate == 8000
    assert [chunk.time for chunk in AudioFile(tmp_path / name).iter_chunks(2)] == [0, 2, 4]


@pytest.mark.parametrize("name", ["a.flac", "a.wav"])
def test_a_cut_off_audio_file_gives_what_it_holds_and_says_so(tmp_path, name):
    soundfile.write(path := tmp_path / name, np.random.default_rng(0).random((80_000, 2)), 8000)
    path.write_bytes(path.read_bytes()[: int(0.7 * path.stat().st_size)])
    file = AudioFile(path)
    assert 5.5 * 8000 < sum(len(chunk.samples) for chunk in file.iter_chunks()) <= 7 * 8000
    assert [problem.code for problem in file.problems] == ["cut_off"]
