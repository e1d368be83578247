import json
import stat
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from robot_audition.acoustics.speaker_model import Voiceprint
from robot_audition.errors import InputError
from robot_audition.io.speaker_database import SpeakerDatabase

VOICEPRINT = Voiceprint(np.array([0.25, -0.5, 0.123456]), 10.0)
OTHER_MODEL = SimpleNamespace(identifier="sha256:0123456789abcdef")


@pytest.fixture
def database(tmp_path):
    return SpeakerDatabase(tmp_path / "speakers")


def test_nothing_is_written_before_enrolment(database, tmp_path):
    assert database.read_voiceprints() == {}
    with pytest.raises(InputError, match="'Ann' is not in"):
        database.remove("Ann")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["../Ann", '<b>"=1+1"</b>', "क्\u200dष", "José María", "null"])
def test_names_round_trip_as_text_in_an_owner_only_file(database, name):
    database.enroll(name, VOICEPRINT)
    ((stored_name, stored),) = SpeakerDatabase(database.path.parent).read_voiceprints().items()
    assert (stored_name, stored.duration_s) == (name, 10)
    np.testing.assert_array_equal(stored.embedding, VOICEPRINT.embedding)
    assert list(database.path.parent.iterdir()) == [database.path]
    assert stat.S_IMODE(database.path.stat().st_mode) == 0o600
    assert stat.S_IMODE(database.path.parent.stat().st_mode) == 0o700


@pytest.mark.parametrize("name", ["", "  ", "a\nb", "\x1b[31m", "x" * 101, "\udce9"])
def test_invalid_name_is_refused(database, name):
    with pytest.raises(InputError, match="printable characters"):
        database.enroll(name, VOICEPRINT)


def test_second_enrolment_is_pooled_by_duration_under_either_unicode_form(database):
    database.enroll("Jose\u0301", Voiceprint(np.array([1.0, 0.0]), 30))
    database.enroll("Jos\u00e9", Voiceprint(np.array([0.0, 1.0]), 10))
    ((embedding, duration_s),) = database.read_voiceprints().values()
    assert (embedding.tolist(), duration_s) == ([0.75, 0.25], 40)


def test_remove_leaves_no_trace_and_needs_no_model(database):
    writer = SpeakerDatabase(database.path.parent, OTHER_MODEL)
    writer.enroll("Ann", VOICEPRINT)
    writer.enroll("Bob", Voiceprint(np.ones(3), 5))
    database.remove("Ann")
    (text,) = [path.read_text() for path in database.path.parent.iterdir()]
    assert "Ann" not in text
    assert "0.123456" not in text
    assert list(writer.read_voiceprints()) == list(database.read_durations()) == ["Bob"]


def test_another_model_is_refused_until_the_database_is_empty(database):
    database.enroll("Ann", VOICEPRINT)
    other, contents = SpeakerDatabase(database.path.parent, OTHER_MODEL), database.path.read_bytes()
    for operation in (other.read_voiceprints, lambda: other.enroll("Bob", VOICEPRINT)):
        with pytest.raises(InputError, match=r"built-in embedding.*01234567.*enroll the speakers"):
            operation()
    assert database.path.read_bytes() == contents
    other.remove("Ann")
    other.enroll("Bob", VOICEPRINT)
    assert list(other.read_voiceprints()) == ["Bob"]


def test_concurrent_enrolments_are_all_stored(database):
    names = [f"person{index}" for index in range(8)]
    with ThreadPoolExecutor(8) as executor:
        list(executor.map(lambda name: database.enroll(name, VOICEPRINT), names))
    assert list(database.read_durations()) == names


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "upgrade robot_audition"),
        ({"format": "other"}, "not a valid"),
        ({"speakers": [{"name": "A", "duration_s": 1, "embedding": [None]}]}, "not a valid"),
        ({"speakers": [{"name": "A", "duration_s": 0, "embedding": [1]}]}, "not a valid"),
        ({"speakers": [{"name": None, "duration_s": 1, "embedding": [1]}]}, "not a valid"),
        ({"speakers": 3}, "not a valid"),
    ],
)
def test_unreadable_file_is_reported_and_never_overwritten(database, change, message):
    database.enroll("Ann", VOICEPRINT)
    text = json.dumps(json.loads(database.path.read_text()) | change)
    database.path.write_text(text)
    with pytest.raises(InputError, match=message):
        database.enroll("Bob", VOICEPRINT)
    assert database.path.read_text() == text
