"""The page of `single-mic evaluate`, as a newcomer reads it."""

import numpy as np
import pytest

from robot_audition.report.single_mic import write_evaluation
from robot_audition.report.single_mic_verdict import compute_verdicts, recommend_recordings
from robot_audition.single_mic.evaluation import Experiment
from robot_audition.single_mic.labels import Labels, Pose, Position
from robot_audition.single_mic.model import Method, Prediction

POSES = tuple(
    Pose(Position.from_azimuth(azimuth), orientation)
    for azimuth in (40, 90, 130)
    for orientation in (-90, 0, 90, 180)
)


class ScriptedModel:
    """Predicts the class whose index is the first feature, with no training."""

    def classify_features(self, row, count, seconds):
        probabilities = {pose: float(index == row[0]) for index, pose in enumerate(POSES)}
        return Prediction(probabilities, True, POSES[int(row[0])].orientation_deg)


def create_experiment(predict_class, take_count=12):
    """Ten clips of each take. `predict_class` maps true class indices to predicted ones."""
    classes = np.arange(len(POSES)).repeat(10 * take_count)
    recordings = np.arange(len(classes)) // 10
    features = np.column_stack([predict_class(classes), recordings % 3])
    method = Method("paper", None, lambda *_: ScriptedModel())
    labels = Labels(POSES, classes, recordings)
    return Experiment(method, labels, features, np.ones(len(classes)), recordings % 4)


def test_page_opens_with_a_verdict_and_shows_labelled_counts(open_page, device, tmp_path):
    experiment = create_experiment(lambda classes: np.where(classes % 4, classes, classes + 2))
    write_evaluation(tmp_path / "page.html", "Test", experiment, experiment.evaluate_poses())
    page = open_page(tmp_path / "page.html", **device)
    text = " ".join(page.inner_text("main").split())
    assert text.startswith(
        "How well it works Position is reliable. "
        "Right in 1440 of 1440 clips (100%), where guessing gets 33%."
    )
    assert "Orientation is better than guessing, but often wrong. Right in 1080 of 1440" in text
    assert "at 40° turned -90° (0% right, takes: 12)" in page.inner_text("#next-steps")
    assert page.locator("#next-steps h2").bounding_box()["y"] < device["viewport"]["height"]
    assert not any("able" in heading for heading in page.locator("h2, h3").all_inner_texts())
    for table in page.locator("table.labelled").all():
        assert table.locator(".axis").inner_text() in ("Orientation", "Predicted")
    first_row = page.locator(".matrix").last.locator("tbody tr").first.locator("th, td")
    assert first_row.all_inner_texts() == ["at 40° turned -90°", "", "", "120", *[""] * 9, "120"]
    assert page.evaluate("document.documentElement.scrollWidth") == device["viewport"]["width"]
    assert page.locator(".scroll").evaluate_all(
        "elements => elements.every(element => element.scrollWidth <= element.clientWidth)"
    )


def test_correct_positions_do_not_hide_a_constant_orientation():
    result = create_experiment(lambda classes: classes // 4 * 4).evaluate_poses()
    assert {verdict.subject: verdict.grade for verdict in compute_verdicts(result)} == {
        "Position": "reliable",
        "Facing or not": "no better than guessing",
        "Orientation": "no better than guessing",
    }


@pytest.mark.parametrize(
    ("predict_class", "take_count", "expected"),
    [
        (lambda classes: classes, 4, "Record another person"),
        (lambda classes: classes % 8, 4, "“at 130°” and “at 40°” are confused"),
        (lambda classes: classes // 2 * 2, 4, "Record more takes"),
        (lambda classes: classes // 2 * 2, 20, "More takes will gain little"),
    ],
)
def test_first_recommendation_addresses_the_errors(predict_class, take_count, expected):
    experiment = create_experiment(predict_class, take_count)
    assert expected in recommend_recordings(experiment, experiment.evaluate_poses())[0]
