"""A simulated meeting on disk, as the files and the rosbag that a robot would record."""

import os
from pathlib import Path

import numpy as np
import soundfile
import yaml

from robot_audition.errors import InputError
from robot_audition.geometry import wrap_angle
from robot_audition.io.files.csv_table import format_csv
from robot_audition.io.files.output_directory import stage_outputs
from robot_audition.io.files.rttm import format_rttm
from robot_audition.io.files.seats import format_seats
from robot_audition.microphones import Microphones
from robot_audition.simulation.meeting import MOTION_RATE_HZ, ODOMETRY_DRIFT, SimulatedMeeting
from robot_audition.simulation.scene import Scene
from robot_audition.simulation.speech_corpus import BUNDLED_SPEECH_DIRECTORY, list_speech_files
from robot_audition.tracking.outputs import Speaker, Turn

MANIFEST_FILENAME = "simulated.json"
PLAYBACK_FILENAME = "playback.wav"


def write_meeting(
    meeting: SimulatedMeeting,
    folder: Path,
    *,
    name: str = "audio",
    pose_noise_deg: float = 0.0,
    bag: str | None = None,
) -> str:
    """Write `name`.wav, the pose tables and the ground truth to `folder`.

    `bag`, the head's sensor ("gyro" or "tf"), adds a rosbag. Only the unedited files of an earlier
    simulation are replaced. Returns a line that says which others were moved aside, or "".
    """
    scene = meeting.scene
    if meeting.audio.shape[1] != scene.microphones.count:
        raise InputError(
            f"--responses={scene.responses} has {meeting.audio.shape[1]} channels, and the rig has "
            f"{scene.microphones.count}: give the microphones that it was measured with in --mics"
        )
    yaw, gyro = meeting.yaw(pose_noise_deg), meeting.gyro()
    turns = [Turn(Speaker(0, turn.name), turn.start, turn.end) for turn in meeting.truth.turns]
    yaw_columns = {"time": yaw.time, "yaw_deg": np.degrees(yaw.value).round(3)}
    gyro_columns = {"time": gyro.time, "gyro_z": gyro.value.round(6)}
    texts = {
        "yaw.csv": _format_columns(yaw_columns | _get_position_columns(meeting, 0.0)),
        "gyro.csv": _format_columns(gyro_columns | _get_position_columns(meeting, ODOMETRY_DRIFT)),
        "seats.yaml": format_seats(meeting.truth.seats),
        "mics.yaml": _format_microphones(scene.microphones),
        "truth.rttm": format_rttm(turns, name),
        "truth.csv": _format_true_frames(meeting),
        "truth_sounds.csv": _format_true_sounds(scene),
        "simulated.md": _format_credits(scene),
    }
    inputs = [*list_speech_files(scene.voices), *filter(None, [scene.responses])]
    patterns = ["bag/*", PLAYBACK_FILENAME]  # left behind, these would not match the new files
    with stage_outputs(folder, MANIFEST_FILENAME, ["simulation"], inputs, patterns) as staged:
        for filename, text in texts.items():
            (staged.directory / filename).write_text(text, encoding="utf-8")
        _write_audio(staged.directory / f"{name}.wav", meeting.audio, scene.rate)
        if scene.robot_turns:
            _write_audio(
                staged.directory / PLAYBACK_FILENAME, meeting.playback().samples, scene.rate
            )
        if bag:
            from robot_audition.simulation.bag import write_meeting_bag

            write_meeting_bag(meeting, gyro if bag == "gyro" else yaw, staged.directory / "bag")
    return staged.notice


def _write_audio(path: Path, samples: np.ndarray, rate: int) -> None:
    soundfile.write(os.fsencode(path), samples, rate, "PCM_16")


def _get_position_columns(meeting: SimulatedMeeting, drift: float) -> dict[str, np.ndarray]:
    if not len(meeting.scene.head_position_m):
        return {}
    position = meeting.position(drift, MOTION_RATE_HZ)
    return dict(zip(("x_m", "y_m", "z_m"), position.value.T.round(4), strict=True))


def _format_columns(columns: dict[str, np.ndarray]) -> str:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return format_csv(list(columns), rows)


def _format_microphones(microphones: Microphones) -> str:
    if microphones.positions_m is None:
        return yaml.safe_dump({"head_radius_m": float(microphones.head_radius_m)})
    positions_m = np.asarray(microphones.positions_m).tolist()
    return yaml.safe_dump({"positions_m": positions_m}, default_flow_style=None)


def _format_credits(scene: Scene) -> str:
    text = "This meeting was simulated by robot_audition.\n"
    if scene.voices == BUNDLED_SPEECH_DIRECTORY:
        text += "\n" + (BUNDLED_SPEECH_DIRECTORY / "CREDITS.md").read_text(encoding="utf-8")
    return text


def _format_true_sounds(scene: Scene) -> str:
    """Azimuths are from the origin."""
    rows = (
        (round(sound.start, 2), round(sound.end, 2), round(sound.azimuth_deg, 2), sound.kind)
        for sound in sorted(scene.sounds, key=lambda sound: sound.start)
    )
    return format_csv(["start", "end", "azimuth_deg", "kind"], rows)


def _format_true_frames(meeting: SimulatedMeeting) -> str:
    """What frames.csv would hold if the tracker made no error."""
    truth = meeting.truth
    time = np.arange(round(meeting.scene.duration_s * 100)) / 100
    active = truth.active(time)
    values = np.full((len(time), 4), "", object)
    for index, name in enumerate(truth.names):
        talker_time = time[active == index]
        angles = [truth.azimuth(name, talker_time), truth.get_elevation(name, talker_time)]
        others = [truth.get_range_m(name, talker_time), truth.is_facing(name, talker_time)]
        values[active == index] = np.column_stack([*np.degrees(angles), *others]).round(2)
    return _format_columns(
        {
            "time": time,
            "speaker": np.array([*truth.names, ""])[active],  # NO_ONE is -1
            "azimuth_deg": values[:, 0],
            "head_yaw_deg": np.degrees(wrap_angle(truth.yaw(time))).round(2),
            "elevation_deg": values[:, 1],
            "range_m": values[:, 2],
            "facing_probability": values[:, 3],
        }
    )
