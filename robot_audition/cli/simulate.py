"""`robot-audition simulate`"""

import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

import typer


def _create_level_option(description: str) -> Any:
    return typer.Option(
        min=-90, max=20, help=f"{description}, in dB relative to a talker at 1.5 m."
    )


def simulate_meeting(
    out: Annotated[Path, typer.Option(help="The output directory.")],
    duration: Annotated[float, typer.Option(help="Seconds.")] = 60.0,
    talkers: Annotated[int, typer.Option(help="The number of talkers.")] = 4,
    seed: Annotated[int, typer.Option(min=0, help="Each seed is another meeting.")] = 0,
    spread_deg: Annotated[
        float, typer.Option(min=10, max=360, help="The arc that holds the seats.")
    ] = 150.0,
    overlap: Annotated[
        float, typer.Option(min=0, max=1, help="The fraction of turns that interrupt.")
    ] = 0.1,
    walkers: Annotated[int, typer.Option(help="The number of talkers who walk.")] = 0,
    head: Annotated[
        Literal["mixed", "follow", "wander", "still"], typer.Option(help="How the head moves.")
    ] = "mixed",
    drive: Annotated[
        bool, typer.Option("--drive", help="The robot drives, and reports drifting odometry.")
    ] = False,
    dialogue: Annotated[
        bool, typer.Option("--dialogue", help="The robot takes turns too. Writes playback.wav.")
    ] = False,
    sounds: Annotated[
        int, typer.Option(help="The number of non-speech sounds: claps, a phone, music...")
    ] = 0,
    mics: Annotated[
        str | None, typer.Option(help="A preset or a microphone file. Default: a human-sized head.")
    ] = None,
    reverberation: Annotated[float, typer.Option(help="RT60 in seconds.")] = 0.3,
    responses: Annotated[
        Path | None, typer.Option(help="An .npz of measured responses, for room and microphones.")
    ] = None,
    voices: Annotated[
        Path | None, typer.Option(help="A directory with a file of dry speech for each talker.")
    ] = None,
    noise_db: Annotated[float, _create_level_option("Diffuse noise")] = -30.0,
    fan_db: Annotated[float | None, _create_level_option("A fan on the head")] = None,
    motor_db: Annotated[float | None, _create_level_option("The neck's motor")] = None,
    projector_db: Annotated[float | None, _create_level_option("A projector in the room")] = None,
    pose_noise_deg: Annotated[
        float, typer.Option(min=0, max=180, help="Noise in each sample of yaw.csv and /tf.")
    ] = 0.0,
    rate: Annotated[int, typer.Option(help="The sample rate in Hz.")] = 16_000,
    bag: Annotated[
        Literal["gyro", "tf", "none"],
        typer.Option(help="The head's sensor in the rosbag, or none for no bag."),
    ] = "gyro",
) -> None:
    """Simulate a meeting round a moving head: audio, pose tables, a rosbag, ground truth."""
    from robot_audition.io.microphone_file import load_microphones
    from robot_audition.simulation import files, meeting
    from robot_audition.simulation.random_scene import random_scene
    from robot_audition.simulation.speech_corpus import BUNDLED_SPEECH_DIRECTORY

    scene = random_scene(
        duration,
        talkers,
        seed=seed,
        spread_deg=spread_deg,
        overlap=overlap,
        walkers=walkers,
        head=head,
        drive=drive,
        dialogue=dialogue,
        sound_count=sounds,
        microphones=load_microphones(mics),
        reverberation_s=reverberation,
        responses=responses,
        voices=voices or BUNDLED_SPEECH_DIRECTORY,
        noise_db=noise_db,
        fan_db=fan_db,
        motor_db=motor_db,
        projector_db=projector_db,
        rate=rate,
    )
    sensor = None if bag == "none" else bag
    simulated = meeting.simulate(scene)
    if notice := files.write_meeting(simulated, out, pose_noise_deg=pose_noise_deg, bag=sensor):
        print(notice)
    command = ["robot-audition", "track", out / "audio.wav", "--pose", out / "gyro.csv"]
    command += ["--mics", out / "mics.yaml"] if mics else []
    command += ["--playback", out / files.PLAYBACK_FILENAME] if scene.robot_turns else []
    command += ["--reference", out / "truth.rttm", "--out", out / "tracked"]
    print(f"Wrote {duration:g} s with {len(scene.turns)} turns to {out}. To track it:")
    print(" ", shlex.join(map(str, command)))
