"""The table that `single-mic predict` writes."""

from robot_audition.single_mic.model import Prediction

COLUMNS = (
    "file",
    "position_deg",
    "orientation_deg",
    "confidence",
    "known",
    "facing_probability",
    "orientation_estimate_deg",
)
EXTRA_COLUMNS = ("place", "position_probability", "orientation_probability")


def format_prediction_cells(prediction: Prediction | None) -> dict[str, str]:
    """The cells that have a value. Where nobody spoke, that is only `known`."""
    if prediction is None:
        return {"known": "false"}
    pose = prediction.pose
    position, orientation_deg = pose.position, pose.orientation_deg
    numbers = {
        "orientation_deg": (orientation_deg, ".12g"),
        "confidence": (prediction.confidence, ".4f"),
        "facing_probability": (prediction.facing_probability, ".4f"),
        "orientation_estimate_deg": (prediction.orientation_estimate_deg, ".1f"),
        "position_probability": (prediction.position_probabilities[position], ".4f"),
        "orientation_probability": (
            None
            if orientation_deg is None
            else prediction.orientation_probabilities[orientation_deg],
            ".4f",
        ),
    }
    return {
        "position_deg": position.name
        if position.azimuth_deg is None
        else f"{position.azimuth_deg:.12g}",
        "place": position.name,
        "known": str(prediction.known).lower(),
        **{name: format(*number) for name, number in numbers.items() if number[0] is not None},
    }
