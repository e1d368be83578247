from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from oracle_results import create_oracle_states
from transforms3d.euler import euler2mat
from transforms3d.quaternions import quat2mat

from robot_audition.errors import InputError
from robot_audition.io.messages import markers
from robot_audition.io.messages.input_decoder import InputDecoder
from robot_audition.io.messages.input_encoder import encode_input
from robot_audition.io.messages.output_encoder import OutputEncoder
from robot_audition.io.messages.typestore import create_message, find_typestore
from robot_audition.settings.input_decoder import InputDecoderSettings
from robot_audition.settings.outputs import OutputSettings
from robot_audition.tracking.inputs import Motion, Position
from robot_audition.tracking.outputs import NO_ONE, SoundEvent, Speaker, States, Turn, Update

TIME = np.arange(500) / 100


def encode_meeting(meeting, update_count=1, encoder=None):
    encoder = encoder or OutputEncoder(OutputSettings())
    updates = (
        Update([create_oracle_states(meeting.truth, part)])
        for part in np.array_split(TIME, update_count)
    )
    return [each for update in updates for each in encoder.encode_update(update)]


def select_topic(topic, messages):
    return [each.fields for each in messages if each.topic == topic]


def test_messages_are_independent_of_update_size(meeting):
    for whole, split in zip(encode_meeting(meeting, 1), encode_meeting(meeting, 137), strict=True):
        assert repr(whole) == repr(split)  # since NaN != NaN


def test_topics_keep_their_rates_and_messages_serialize(meeting):
    messages = encode_meeting(meeting, encoder=OutputEncoder(OutputSettings(speakers_rate_hz=30)))
    counts = Counter(each.topic for each in messages)
    assert (counts["speakers"], counts["/tf"], counts["markers"]) == (150, 100, 50)
    for each in {each.topic: each for each in messages}.values():
        assert find_typestore().serialize_cdr(
            create_message(each.type_name, **each.fields), each.type_name
        )


def test_unrequested_topics_are_not_encoded(meeting):
    messages = encode_meeting(meeting, encoder=OutputEncoder(OutputSettings(), "look_at".__eq__))
    assert {each.topic for each in messages} == {"look_at"}


@pytest.mark.parametrize("head_axes", [(0, 0, 0, 1), (0.5, -0.5, 0.5, 0.5)], ids=["x", "optical"])
def test_voice_frame_is_at_room_azimuth_for_tilted_head(meeting, head_axes):
    encoder = OutputEncoder(OutputSettings())
    encoder.head_axes = head_axes
    encoder.tilt = pitch, roll = 0.5, -0.2
    room, voice, *_ = select_topic("/tf", encode_meeting(meeting, encoder=encoder))[-1][
        "transforms"
    ]
    rotation, position = room["transform"]["rotation"], voice["transform"]["translation"]
    in_head = quat2mat([rotation[axis] for axis in "wxyz"]) @ [position[axis] for axis in "xyz"]
    in_head = quat2mat(np.roll(head_axes, 1)).T @ in_head
    x, y, z = euler2mat(roll, pitch, meeting.truth.yaw(TIME)[495]) @ in_head
    assert (np.arctan2(y, x), z) == pytest.approx((meeting.truth.azimuth("A", TIME)[495], 0))


def test_active_id_is_speaker_id_not_index(meeting):
    states = create_oracle_states(meeting.truth, TIME)
    renumbered = tuple(Speaker(10 + each.id, each.name) for each in states.speakers)
    messages = OutputEncoder(OutputSettings()).encode_update(
        Update([replace(states, speakers=renumbered)])
    )
    ids = [each["active_id"] for each in select_topic("speakers", messages)]
    assert ids == np.where(states.active == NO_ONE, NO_ONE, states.active + 10).tolist()


def test_markers_are_cleared_at_start_and_on_speaker_removal(meeting):
    encoder, states = (
        OutputEncoder(OutputSettings()),
        create_oracle_states(meeting.truth, TIME[:20]),
    )
    others = replace(states, speakers=(*states.speakers[:2], Speaker(9, "new")))
    drawn = select_topic("markers", encoder.encode_update(Update([states, others])))
    cleared = [each["markers"][0].get("action") == markers.DELETE_ALL for each in drawn]
    assert cleared == [True, False, True, False]


def test_turn_resumed_after_audio_timeout_is_not_duplicated():
    encoder, speaker = OutputEncoder(OutputSettings()), Speaker(0, "A")
    turns = [Turn(speaker, 1, 3), Turn(speaker, 1, 3), Turn(speaker, 1, 5)]
    published = select_topic("turns", encoder.encode_update(Update(turns=turns)))
    assert [(each["start"]["sec"], each["end"]["sec"]) for each in published] == [(1, 3), (3, 5)]
    assert select_topic("turns", encoder.encode_update(Update(turns=turns[:1], restarted=True)))


@pytest.mark.parametrize("prefix", ["1st_", "a/b", "a__b", "zoë"])
def test_frame_prefix_invalid_in_topic_names_is_rejected(prefix):
    with pytest.raises(InputError, match="frame_prefix"):
        OutputSettings(frame_prefix=prefix)


@pytest.mark.parametrize("kind", ["yaw", "heading", "gyro"])
def test_motion_round_trips_through_messages(kind):
    time = 50 + np.arange(20) / 100
    motion = Motion(kind, time, np.linspace(0.1, 0.3, 20), tilt=np.tile([0.4, -0.1], (20, 1)))
    decoder = InputDecoder(InputDecoderSettings())
    *_, last = (
        item
        for each in encode_input(motion, "head")
        for item in decoder.push(
            each.topic, each.type_name, create_message(each.type_name, **each.fields), each.time
        )
    )
    assert last.kind == kind
    assert (last.value[-1], *last.tilt[-1]) == pytest.approx((0.3, 0.4, -0.1), abs=0.01)


def create_states(speakers, start=0.0, **columns):
    """One second in which the first speaker talks. Each of `columns` gives one frame's values."""
    row = {"azimuth": 1.0, "azimuth_std": 0.02, "speaking": np.arange(len(speakers)) == 0}
    arrays = {name: np.full((100, len(speakers)), value, float) for name, value in row.items()}
    return States(
        tuple(speakers),
        start + TIME[:100],
        head_yaw=np.full(100, 0.25),
        active=np.full(100, 0 if speakers else NO_ONE),
        ambiguous=np.zeros((100, len(speakers)), bool),
        **arrays,
        **{name: np.tile(value, (100, 1)) for name, value in columns.items()},
    )


def encode_states(*states, encoder=None, **update):
    encoder = encoder or OutputEncoder(OutputSettings())
    messages = list(encoder.encode_update(Update(list(states), **update)))
    for each in {each.topic: each for each in messages}.values():
        find_typestore().serialize_cdr(
            create_message(each.type_name, **each.fields), each.type_name
        )
    return messages


def to_vector(point):
    return np.array([point[axis] for axis in "xyz"])


def get_last_markers(messages):
    return {each["ns"]: each for each in select_topic("markers", messages)[-1]["markers"]}


def test_pose_frame_marker_and_gaze_share_the_three_dimensional_position():
    columns = {"elevation": 0.5, "elevation_std": 0.05, "range": 3.0, "range_std": 0.4}
    name = 'Zoë <b>/"1"'
    messages = encode_states(create_states([Speaker(2, name, True)], facing=0.9, **columns))
    (pose,) = select_topic("speaker_poses", messages)[-1]["speakers"]
    drawn = get_last_markers(messages)
    ray = np.array([np.cos(1) * np.cos(0.5), np.sin(1) * np.cos(0.5), np.sin(0.5)])
    for point in (
        pose["position"],
        select_topic("/tf", messages)[-1]["transforms"][1]["transform"]["translation"],
        select_topic("look_at", messages)[-1]["point"],
        drawn["speaker"]["pose"]["position"],
    ):
        np.testing.assert_allclose(to_vector(point), 3 * ray)
    assert (pose["name"], pose["voice_id"], pose["enrolled"]) == (name, "s2", True)
    assert (pose["facing_probability"], drawn["label"]["text"]) == (0.9, name)

    normal = np.random.default_rng(0).standard_normal((3, 100_000))
    azimuth, elevation, range_m = (normal.T * (0.02, 0.05, 0.4) + (1, 0.5, 3)).T
    flat = range_m * np.cos(elevation)
    sampled = np.cov([flat * np.cos(azimuth), flat * np.sin(azimuth), range_m * np.sin(elevation)])
    covariance = pose["position_covariance"].reshape(3, 3)
    np.testing.assert_allclose(covariance, sampled, atol=2e-3)
    ellipsoid = drawn["covariance"]
    axes = quat2mat([ellipsoid["pose"]["orientation"][axis] for axis in "wxyz"])
    scaled_axes = axes * to_vector(ellipsoid["scale"]) / 4
    np.testing.assert_allclose(scaled_axes @ scaled_axes.T, covariance, atol=1e-9)


def test_unknown_range_is_nan_with_wide_covariance_at_default_distance():
    messages = encode_states(create_states([Speaker(0, "A")]))
    poses = select_topic("speaker_poses", messages)[-1]
    (pose,) = poses["speakers"]
    point = to_vector(pose["position"])
    assert np.isnan([pose["range"], pose["elevation"]]).all() and "fixed_frame" not in poses
    assert (np.linalg.norm(point), point[2]) == pytest.approx((1.5, 0))
    assert point @ pose["position_covariance"].reshape(3, 3) @ point / 1.5**2 > 1
    assert "uncertainty" in get_last_markers(messages)
    assert "covariance" not in get_last_markers(messages)


@pytest.mark.parametrize(("yaw", "expected"), [(None, 0.0), ([3.1, -3.1], np.pi - 0.25)])
def test_room_pose_is_interpolated_and_aligned_with_odometry(yaw, expected):
    encoder = OutputEncoder(OutputSettings())
    points = np.array([[0.0, 2.0, 1.0], [1.0, 2.0, 1.0]])
    encoder.add_inputs([Position(np.array([0.0, 1.0]), points, yaw and np.array(yaw))])
    states = (create_states([], start) for start in (0, 5))
    poses = select_topic("speaker_poses", encode_states(*states, encoder=encoder))
    halfway = poses[10]
    rotation = halfway["room_pose"]["orientation"]
    assert halfway["fixed_frame"] == "odom" and "fixed_frame" not in poses[-1]
    np.testing.assert_allclose(to_vector(halfway["room_pose"]["position"]), (0.5, 2, 1))
    assert 2 * np.arctan2(rotation["z"], rotation["w"]) == pytest.approx(expected)


def test_sound_has_event_and_marker_and_no_speaker_or_gaze():
    sound = {"sound_azimuth": [2.0, np.nan], "sound_elevation": [0.0, np.nan]}
    states = create_states([], sound_level_db=[-20, np.nan], **sound), create_states([], 1.0)
    messages = encode_states(*states, sound_events=[SoundEvent(0.0, 1.0, 2.0, 0.0, -20.0)])
    (event,) = select_topic("sound_events", messages)
    assert (event["header"]["stamp"]["sec"], event["azimuth"], event["level_db"]) == (1, 2, -20)
    arrays = select_topic("markers", messages)
    drawn = [m for each in arrays for m in each["markers"] if m.get("ns") == "sound_event"]
    assert [each.get("action") for each in drawn] == [None] * 10 + [markers.DELETE]
    assert to_vector(drawn[0]["pose"]["position"])[:2] / 1.5 == pytest.approx(
        (np.cos(2), np.sin(2))
    )
    assert not select_topic("look_at", messages)


def test_merge_precedes_first_list_without_old_id_and_moves_gaze():
    old, kept = Speaker(1, "B"), Speaker(0, "A")
    messages = encode_states(create_states([old, kept]), create_states([kept], 1.0), merged={1: 0})
    index = [each.topic for each in messages].index("speaker_merges")
    assert (messages[index].fields["old_voice_id"], messages[index].fields["id"]) == ("s1", 0)
    assert {len(each["speakers"]) for each in select_topic("speakers", messages[:index])} == {2}
    after = select_topic("speaker_poses", messages[index:])
    assert {(len(each["speakers"]), each["gaze_id"]) for each in after} == {(1, 0)}


def test_expired_speaker_leaves_every_topic_and_voice_ids_continue_after_restart():
    encoder, speakers = OutputEncoder(OutputSettings()), [Speaker(0, "A"), Speaker(1, "B")]
    encode_states(create_states(speakers), encoder=encoder)
    expired = encode_states(create_states([], 1.0), encoder=encoder)
    assert not any(word in repr(expired) for word in ("s0", "s1", "'A'", "'B'"))
    restarted = encode_states(create_states(speakers), encoder=encoder, restarted=True)
    assert select_topic("humans/voices/tracked", restarted)[0]["ids"] == ["s2", "s3"]


def test_encoder_memory_is_bounded_over_many_speakers():
    encoder, sizes = OutputEncoder(OutputSettings(), lambda topic: False), []
    for speaker_id in range(1000):
        speaker, time = Speaker(speaker_id, "A"), np.array([float(speaker_id)])
        encoder.add_inputs([Position(time + TIME[:20], np.zeros((20, 3)))])
        list(encoder.encode_update(Update(turns=[Turn(speaker, time[0], time[0] + 1)])))
        if speaker_id in (500, 999):
            sizes.append(len(encoder._turn_ends) + len(encoder._room_poses._samples))
    assert sizes[0] == sizes[1]


def test_speech_that_starts_over_the_robot_is_an_interruption():
    silent = replace(create_states([Speaker(3, "A")]), speaking=np.zeros((100, 1)))
    speaking = create_states([Speaker(3, "A")], 1.0)
    states = (replace(each, robot_speaking=np.ones(100, bool)) for each in (silent, speaking))
    (interruption,) = select_topic("interruptions", encode_states(*states))
    assert (interruption["voice_id"], interruption["start"]["sec"]) == ("s3", 1)
    assert not select_topic("interruptions", encode_states(silent, speaking))
