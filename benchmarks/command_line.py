"""CPU and peak memory of `track` and `inspect` on files and bags, small and large.

OMP_NUM_THREADS=1 python benchmarks/command_line.py DIRECTORY [TEXT]

TEXT selects the cases whose names contain it. The inputs, about 2.5 GB, are kept in DIRECTORY.
"""

import os
import struct
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

PERIOD_S = 60  # a simulated minute, which ends with the head where it began, is repeated
EPOCH_S = 1_700_000_000


class Case(NamedTuple):
    name: str
    kind: str  # wav, mcap or sqlite3
    seconds: int
    rate: int = 16_000
    channels: int = 2
    flags: str = "track --no-report"

    def get_directory(self, root: Path) -> Path:
        return root / f"{self.kind}-{self.seconds}-{self.rate}-{self.channels}"


CASES = [
    Case("WAV, 10 s", "wav", 10),
    Case("WAV, 10 min", "wav", 600),
    Case("WAV, 1 h", "wav", 3600),
    Case("WAV, 1 h, seats", "wav", 3600, flags="track --no-report --seats seats.yaml"),
    Case("WAV, 10 min, 48 kHz", "wav", 600, 48_000),
    Case("WAV, 10 min, 48 kHz, 8 channels", "wav", 600, 48_000, 8),
    Case("WAV, 10 min, `--separate`", "wav", 600, flags="track --no-report --separate"),
    Case("WAV, 10 min, `--bag-out`", "wav", 600, flags="track --no-report --bag-out results"),
    Case("WAV, 1 h, `inspect`", "wav", 3600, flags="inspect"),
    Case("MCAP, 10 s", "mcap", 10),
    Case("MCAP, 10 min", "mcap", 600),
    Case("MCAP, 3 h", "mcap", 10_800),
    Case("sqlite3, 10 min", "sqlite3", 600),
    Case("MCAP, 10 min, `inspect`", "mcap", 600, flags="inspect"),
]


def generate_input(case: Case, directory: Path) -> None:
    import numpy as np
    import soundfile

    from robot_audition.io.files.seats import format_seats
    from robot_audition.io.microphone_file import format_microphones
    from robot_audition.microphones import Microphones
    from robot_audition.simulation.meeting import simulate
    from robot_audition.simulation.random_scene import random_scene

    ring = 0.05 * np.exp(2j * np.pi * np.arange(case.channels) / case.channels)
    array = np.column_stack([ring.real, ring.imag, 0 * ring.real])
    microphones = Microphones(array if case.channels > 2 else None)
    period_s = min(case.seconds, PERIOD_S)
    scene = random_scene(
        period_s,
        seed=31,
        rate=case.rate,
        microphones=microphones,
        yaw_deg=lambda time: 40 * np.sin(2 * np.pi * time / 10),
    )
    meeting = simulate(scene)
    samples, gyro = np.rint(meeting.audio * 32767).astype("<i2"), meeting.gyro().value[:-1]
    directory.mkdir(parents=True, exist_ok=True)
    repeats = case.seconds // period_s
    if case.kind == "wav":
        with soundfile.SoundFile(directory / "audio.wav", "w", case.rate, case.channels) as file:
            for _ in range(repeats):
                file.write(samples)
        table = np.column_stack([np.arange(repeats * len(gyro)) / 100, np.tile(gyro, repeats)])
        np.savetxt(directory / "gyro.csv", table, "%.5f", ",", header="time,gyro_z", comments="")
    else:
        generate_bag(case, directory / "bag", samples, gyro, repeats)
    (directory / "mics.yaml").write_text(format_microphones(microphones))
    (directory / "seats.yaml").write_text(format_seats(meeting.truth.seats))


def generate_bag(case: Case, path: Path, samples, gyro, repeats: int) -> None:
    """50 `AudioDataStamped` and 100 `Imu` messages a second."""
    from rosbags.rosbag2 import StoragePlugin, Writer

    from robot_audition.io.messages.typestore import create_header, create_message, find_typestore

    audio, store, period = "audio_common_msgs/msg/Audio", find_typestore(), []
    info = create_message(f"{audio}Info", channels=2, sample_rate=case.rate, coding_format="wave")
    parts = samples.reshape(len(gyro) // 2, -1).view("u1")
    for step, rate in enumerate(gyro):
        fields = {"angular_velocity": {"z": rate}, "linear_acceleration": {"z": 9.81}}
        period.append(
            (
                step,
                create_message("sensor_msgs/msg/Imu", header=create_header(step / 100), **fields),
            )
        )
        if step % 2:
            fields = {
                "header": create_header((step - 1) / 100),
                "audio": {"data": parts[step // 2]},
            }
            period.append((step, create_message(f"{audio}DataStamped", **fields)))
    with Writer(path, version=8, storage_plugin=StoragePlugin[case.kind.upper()]) as writer:
        types = {"/audio_info": info, "/imu": period[0][1], "/audio": period[2][1]}
        connections = {
            each.__msgtype__: writer.add_connection(topic, each.__msgtype__, typestore=store)
            for topic, each in types.items()
        }
        name = info.__msgtype__
        writer.write(connections[name], EPOCH_S * 10**9, store.serialize_cdr(info, name))
        packed = [(s, m, bytes(store.serialize_cdr(m, m.__msgtype__))) for s, m in period]
        for start in range(EPOCH_S, EPOCH_S + repeats * PERIOD_S, PERIOD_S):
            for step, each, data in packed:
                stamped = data[:4] + struct.pack("<i", start + each.header.stamp.sec) + data[8:]
                writer.write(connections[each.__msgtype__], start * 10**9 + step * 10**7, stamped)


def measure_command(case: Case, directory: Path) -> tuple[float, float]:
    """Return the CPU time in seconds and the peak memory in MB."""
    arguments = [sys.executable, "-m", "robot_audition.cli.main", *case.flags.split()]
    arguments += ["audio.wav", "--pose", "gyro.csv"] if case.kind == "wav" else ["bag"]
    arguments += ["--mics", "mics.yaml", *(["--out", "out"] if "track" in arguments else [])]
    process = subprocess.Popen(arguments, cwd=directory, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{case.name} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure_file_io(directory: Path) -> str:
    """Time reading and writing without tracking, beside the same with soundfile and pandas."""
    import pandas
    import soundfile

    from robot_audition.io.files.frames_csv import FrameTableWriter
    from robot_audition.io.recording import open_recording
    from robot_audition.tracking.tracker import Tracker

    def iter_batches():
        with open_recording(directory / "audio.wav", directory / "gyro.csv") as recording:
            yield from recording.batches()

    tracker = Tracker()
    states = [each for batch in iter_batches() for each in tracker.push(*batch).states]
    table = pandas.read_csv(directory / "out/frames.csv")

    def run_own_io() -> None:
        sum(map(len, iter_batches()))
        with (directory / "rows.csv").open("wb") as file:
            writer = FrameTableWriter(file)
            for block in states:
                writer.add_states(block)
            writer.flush_rows()

    def run_pandas_io() -> None:
        (
            soundfile.read(directory / "audio.wav", dtype="float32"),
            pandas.read_csv(directory / "gyro.csv"),
        )
        table.to_csv(directory / "rows.csv")

    def measure_frame_us(work) -> float:
        start = time.process_time()
        work()
        return 1e6 * (time.process_time() - start) / len(table)

    costs = [min(measure_frame_us(work) for _ in range(5)) for work in (run_own_io, run_pandas_io)]
    return "Reading and writing, each frame: {:.1f} us; soundfile and pandas: {:.1f} us".format(
        *costs
    )


def measure_rosbags(directory: Path) -> str:
    """Time deserialization alone, which any Python reader of a bag pays."""
    from rosbags.highlevel import AnyReader

    start = time.process_time()
    with AnyReader([directory / "bag"]) as reader:
        for connection, _, data in reader.messages():
            reader.deserialize(data, connection.msgtype)
    return f"rosbags alone, reading and deserializing: {time.process_time() - start:.1f} s"


def run_in_subprocess(function, *arguments):
    """A child's peak memory starts from its parent's, so this process must stay small."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def main(root: Path, name_filter: str) -> None:
    print("| Input | CPU, s | Times real time | Peak MB |\n|---|--:|--:|--:|")
    for case in (case for case in CASES if name_filter in case.name):
        directory, short = case.get_directory(root), case._replace(seconds=10)
        for each in (short, case):
            if not (each.get_directory(root) / "seats.yaml").exists():
                run_in_subprocess(generate_input, each, each.get_directory(root))
        measure_command(short, short.get_directory(root))  # fills the compiler's cache
        cpu_s, megabytes = min(
            measure_command(case, directory) for _ in range(3 if case.seconds < 99 else 1)
        )
        print(f"| {case.name} | {cpu_s:.1f} | {case.seconds / cpu_s:.0f} | {megabytes:.0f} |")
    peers = {"WAV, 10 min": measure_file_io, "MCAP, 10 min": measure_rosbags}
    for case in (case for case in CASES if name_filter in case.name and case.name in peers):
        print(f"\n{case.name}. {run_in_subprocess(peers[case.name], case.get_directory(root))}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), sys.argv[2] if len(sys.argv) > 2 else "")
