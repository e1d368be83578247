"""Collect speech and other sounds into a compact corpus, with the teacher's speech probabilities.

    python training/build_corpus.py DATA_DIRECTORY PACKAGE_DIRECTORY SILERO_ONNX OUTPUT_DIRECTORY

Each speaker or sound class becomes one Opus file. All get the same codec settings, so that coding
artefacts say nothing about the label. training/README.md describes the inputs.
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
import onnxruntime
from corpus import RATE_HZ, TEACHER_HOP
from corpus_sources import SOURCES, Source
from scipy.ndimage import maximum_filter1d

AUDIO_SUFFIXES = {".ogg", ".oga", ".opus", ".wav", ".flac", ".mp3", ".g722"}
BIT_RATE = 16_000
TEACHER_CONTEXT = 64  # samples that Silero VAD takes before each hop
MAX_CLIP_S = {"speech": 120.0, "laughter": 5.0, "sound": 8.0, "music": 11.0}
MUSIC_OFFSET_S = 12.0  # skips the introduction
MIN_SPEECH_HOPS = 4  # from which a sound is taken to contain speech
PAUSE_MARGIN_HOPS = 6  # of a pause, kept on each side of speech


def decode_audio(path: Path, max_duration_s: float, offset_s: float = 0.0) -> np.ndarray:
    """Return mono float32 samples at RATE_HZ with a peak of 0.7, in whole teacher hops."""
    resampler, blocks, sample_count = av.AudioResampler("flt", "mono", RATE_HZ), [], 0
    with av.open(str(path)) as container:
        if offset_s and (container.duration or 0) > (offset_s + max_duration_s) * av.time_base:
            container.seek(int(offset_s * av.time_base))
        for frame in container.decode(audio=0):
            for block in resampler.resample(frame):
                blocks.append(block.to_ndarray()[0])
                sample_count += block.samples
            if sample_count >= max_duration_s * RATE_HZ:
                break
    samples = np.concatenate([*blocks, np.zeros(TEACHER_HOP - sample_count % TEACHER_HOP, "f4")])
    return samples * (0.7 / (np.abs(samples).max() + 1e-9))


def run_teacher(teacher: onnxruntime.InferenceSession, samples: np.ndarray) -> np.ndarray:
    """Return Silero VAD's speech probability for each hop of `samples`."""
    padded = np.pad(samples, (TEACHER_CONTEXT, 0))
    windows = np.lib.stride_tricks.sliding_window_view(padded, TEACHER_CONTEXT + TEACHER_HOP)
    state = np.zeros((1, 1, 128), np.float32)
    inputs = {"input": windows[::TEACHER_HOP].copy(), "h": state, "c": state}
    return teacher.run(["speech_probs"], inputs)[0].ravel()


def encode_opus(path: Path, samples: np.ndarray) -> None:
    with av.open(str(path), "w") as container:
        options = {"compression_level": "3", "frame_duration": "60"}
        stream = container.add_stream("libopus", RATE_HZ, options, layout="mono", format="flt")
        stream.cctx.bit_rate = BIT_RATE
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate = RATE_HZ
        container.mux([*stream.encode(frame), *stream.encode(None)])


def list_groups(data: Path, packages: Path) -> Iterator[tuple[str, Source, list[Path]]]:
    """Yield the name, source and files of each speaker and each sound class."""
    for path in sorted((data / "speech").iterdir()):
        yield path.stem, Source("", "speech", "", np.inf), [path]
    classes = defaultdict(list)
    for path in sorted((data / "sounds").iterdir()):
        classes[re.split(r"-\d", path.stem)[0]].append(path)
    for name, paths in classes.items():
        kind = "music" if name.startswith("music") else "sound"
        yield name, Source("", kind, "", np.inf, False), paths
    for source in SOURCES:
        root, groups = packages / source.package, defaultdict(list)
        for path in sorted(root.rglob("*")):
            match = re.search(source.pattern, path.relative_to(root).as_posix())
            if match and path.suffix in AUDIO_SUFFIXES and path.is_file():
                groups[re.sub(r"\W", "_", match[1])].append(path)
        for name, paths in groups.items():
            order = np.random.default_rng(0).permutation(len(paths))
            yield f"{source.package}-{name}", source, [paths[index] for index in order]


def build_group(
    source: Source, paths: list[Path], teacher: onnxruntime.InferenceSession
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each usable clip's samples and speech probabilities, up to `source.max_group_s`."""
    duration_s, offset_s = 0.0, MUSIC_OFFSET_S * (source.kind == "music")
    is_filtered = source.may_contain_speech and source.kind != "laughter"
    for path in paths:
        try:
            samples = decode_audio(path, MAX_CLIP_S[source.kind], offset_s)
        except av.FFmpegError as error:
            print(f"skipped {path}: {error}")
            continue
        probability = np.full(len(samples) // TEACHER_HOP, float(source.kind == "laughter"))
        if source.kind == "speech":
            probability = run_teacher(teacher, samples)
            kept = maximum_filter1d(probability, 2 * PAUSE_MARGIN_HOPS + 1) > 0.5
            samples, probability = samples[kept.repeat(TEACHER_HOP)], probability[kept]
        elif is_filtered and np.sum(run_teacher(teacher, samples) > 0.6) >= MIN_SPEECH_HOPS:
            continue
        if samples.any():
            yield samples, probability
            duration_s += len(samples) / RATE_HZ
        if duration_s >= source.max_group_s:
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("data_directory", "package_directory", "silero_onnx", "output_directory"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    teacher = onnxruntime.InferenceSession(arguments.silero_onnx, options)
    for name, source, paths in list_groups(arguments.data_directory, arguments.package_directory):
        path = arguments.output_directory / source.kind / f"{name}.npz"
        if path.exists() or not (clips := list(build_group(source, paths, teacher))):
            continue
        samples, probabilities = zip(*clips, strict=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        encode_opus(path.with_suffix(".opus"), np.concatenate(samples))
        np.savez_compressed(
            path,
            clip_ends=np.cumsum([len(clip) for clip in samples]),
            speech_percent=np.rint(100 * np.concatenate(probabilities)).astype(np.uint8),
        )
        print(f"{source.kind}/{name}: {sum(map(len, samples)) / RATE_HZ:.0f} s", flush=True)


if __name__ == "__main__":
    main()
