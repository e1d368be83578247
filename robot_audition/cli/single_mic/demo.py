"""The single-microphone part of the demo."""

from pathlib import Path

from robot_audition.cli.console import print_message

POSITIONS_DEG, ORIENTATIONS_DEG = (40, 90, 130), (0, 90, 180)
TAKE_COUNT, TAKE_S = 10, 2.2


def run_single_mic_demo(directory: Path) -> Path:
    """Enrol one simulated talker, test on other voices, and return the page's path."""
    import numpy as np
    import soundfile

    from robot_audition.io.files.output_directory import stage_outputs
    from robot_audition.io.single_mic.clips import read_clips
    from robot_audition.io.single_mic.manifest import read_manifest, write_manifest
    from robot_audition.io.single_mic_model import save_model
    from robot_audition.report.single_mic import write_evaluation
    from robot_audition.simulation.single_mic_room import RATE_HZ, SingleMicRoom, render_recording
    from robot_audition.simulation.speech_corpus import load_speech_sample
    from robot_audition.single_mic.default import DEFAULT_METHOD
    from robot_audition.single_mic.evaluation import Experiment
    from robot_audition.single_mic.labels import Pose, Position

    print_message(
        "One microphone: enrolling a simulated talker at three positions, testing other voices."
    )
    room, rng = SingleMicRoom(), np.random.default_rng(0)
    poses = [
        Pose(Position.from_azimuth(azimuth_deg, room.distance_m), orientation_deg)
        for azimuth_deg in POSITIONS_DEG
        for orientation_deg in ORIENTATIONS_DEG
    ]
    with stage_outputs(directory, "simulated.json", ["simulation"]) as outputs:
        staged = outputs.directory
        for split, voices in {"train": [0] * TAKE_COUNT, "test": [1, 2, 3] * 2}.items():
            (staged / split).mkdir()
            rows: list[tuple[str, Pose]] = []
            for voice, pose in (
                (load_speech_sample(index), pose) for index in voices for pose in poses
            ):
                mouth_m = room.get_mouth_position(pose.position.azimuth_deg or 0)
                response = room.sample_impulse_response(mouth_m, pose.orientation_deg or 0, rng)
                rows.append((f"{split}/{len(rows):02d}.flac", pose))
                recording = render_recording(
                    voice.sample_utterance(int(TAKE_S * RATE_HZ), rng), response, rng
                )
                soundfile.write(staged / rows[-1][0], recording, RATE_HZ)
            write_manifest(staged / f"{split}.csv", rows)
        clips, tests = (
            read_clips(read_manifest(staged / f"{s}.csv"))[0] for s in ("train", "test")
        )
        save_model(staged / "model.npz", DEFAULT_METHOD.train(clips))
        experiment = Experiment.from_clips(DEFAULT_METHOD, clips, tests)
        result = experiment.evaluate_poses()
        write_evaluation(staged / "evaluation.html", "One microphone: demo", experiment, result)
    if outputs.notice:
        print_message(outputs.notice)
    metrics = result.compute_metrics()
    print_message(
        f"Correct in {len(tests)} clips of a second: position {metrics['position']:.0f}%, "
        f"with orientation {metrics['position and orientation']:.0f}%, "
        f"facing or not {metrics['facing or not']:.0f}%."
    )
    print_message(f"Report: {directory / 'evaluation.html'}")
    return directory / "evaluation.html"
