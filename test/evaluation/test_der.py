import numpy as np
import pytest
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate

from robot_audition.errors import InputError
from robot_audition.evaluation.der import compare_turns, compute_frame_der, compute_standard_der
from robot_audition.tracking.outputs import Speaker, Turn


def create_turns(*rows):
    return [Turn(Speaker(0, name), start, end) for name, start, end in rows]


def sample_turns(seed, names, count=70):
    """With gaps and overlaps, on the frames' grid."""
    rng = np.random.default_rng(seed)
    starts = np.cumsum(rng.integers(1, 300, count))
    ends = starts + rng.integers(1, 300, count)
    return create_turns(*zip(rng.choice(list(names), count), starts / 100, ends / 100, strict=True))


REFERENCE = create_turns(("A", 0, 4), ("B", 4, 10))


@pytest.mark.parametrize(
    ("hypothesis", "expected"),
    [
        (REFERENCE, 0),
        (create_turns(("A", 0, 5), ("B", 5, 10)), 10),
        (create_turns(("A", 0, 4), ("B", 6, 20)), 20),  # silence in the truth is not scored
        (create_turns(("A", 0, 7), ("B", 4, 10)), 30),  # naming two is not naming the one
        (create_turns(("B", 0, 4), ("A", 4, 10)), 100),
        ([], 100),
    ],
)
def test_frame_der_is_the_fraction_of_frames_wrongly_assigned(hypothesis, expected):
    assert compute_frame_der(REFERENCE, hypothesis) == pytest.approx(expected)


def test_frame_der_can_pair_names():
    hypothesis = create_turns(("x", 0, 4), ("y", 4, 9), ("z", 9, 10))
    assert compute_frame_der(REFERENCE, hypothesis, by_name=False) == pytest.approx(10)


@pytest.mark.parametrize("seed", range(3))
def test_frame_der_equals_a_count_of_frames(seed):
    reference, hypothesis = sample_turns(seed, "ABC", 20), sample_turns(seed + 9, "ABCD", 20)
    is_correct = [
        true == {turn.speaker.name for turn in hypothesis if turn.start < time < turn.end}
        for time in np.arange(0.005, 70, 0.01)
        if len(true := {turn.speaker.name for turn in reference if turn.start < time < turn.end})
        == 1
    ]
    assert compute_frame_der(reference, hypothesis) == pytest.approx(
        100 * (1 - np.mean(is_correct))
    )


@pytest.mark.parametrize(
    ("names", "collar", "skip_overlap"),
    [("CBXYZ", 0.25, False), ("B", 0, False), ("xy", 0.1, True)],
)
def test_standard_der_equals_pyannote(names, collar, skip_overlap):
    reference, hypothesis = sample_turns(1, "ABC"), sample_turns(2, names)
    annotations = [
        Annotation.from_records(
            (Segment(turn.start, turn.end), k, turn.speaker.name)
            for k, turn in enumerate(turn_list)
        )
        for turn_list in (reference, hypothesis)
    ]
    metric = DiarizationErrorRate(collar=2 * collar, skip_overlap=skip_overlap)
    expected = metric(*annotations, uem=Timeline([Segment(0, 1000)]))
    assert compute_standard_der(reference, hypothesis, collar, skip_overlap).der == pytest.approx(
        100 * expected
    )


def test_no_turns_are_all_missed():
    assert compute_standard_der(REFERENCE, []) == (100, 100, 0, 0)


def test_unscorable_turns_are_rejected():
    with pytest.raises(InputError, match="no frame"):
        compute_frame_der([], REFERENCE)
    with pytest.raises(InputError, match="--collar"):
        compute_standard_der(REFERENCE, REFERENCE, collar_s=5)
    with pytest.raises(InputError, match="at most 200"):
        compute_frame_der(REFERENCE, create_turns(*((str(k), k, k + 1) for k in range(201))))


def test_comparison_locates_each_kind_of_error():
    hypothesis = create_turns(("x", 1, 5), ("y", 5, 12))
    comparison = compare_turns(REFERENCE, hypothesis, collar_s=0)
    assert comparison.pairs == {"A": "x", "B": "y"}
    intervals = {kind: comparison.get_error_intervals(kind).tolist() for kind in comparison.error_s}
    assert intervals == {"missed": [[0, 1]], "confusion": [[4, 5]], "false_alarm": [[10, 12]]}
