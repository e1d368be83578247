"""`robot-audition single-mic`"""

import typer

from robot_audition.cli.single_mic.enroll import enroll_poses
from robot_audition.cli.single_mic.evaluate import evaluate_method
from robot_audition.cli.single_mic.predict import predict_poses
from robot_audition.cli.single_mic.train import train_clean_model, train_model

app = typer.Typer(
    no_args_is_help=True, help="A talker's position and orientation from one microphone."
)
app.command("enroll")(enroll_poses)
app.command("train")(train_model)
app.command("predict")(predict_poses)
app.command("evaluate")(evaluate_method)
app.command("train-clean")(train_clean_model)
