"""Scenes sampled from a seed: uneven seats, turns of any length, and a head that keeps moving."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from robot_audition.errors import InputError
from robot_audition.geometry import wrap_angle
from robot_audition.settings.tracker import MAX_SPEAKERS
from robot_audition.simulation.ground_truth import get_azimuth_deg
from robot_audition.simulation.scene import (
    SOUND_KINDS,
    Scene,
    ScriptedTurn,
    Sound,
    Talker,
    validate_range,
)
from robot_audition.simulation.speech_corpus import list_speech_files

# For each way of moving the head, the probability that a rotation aims at the current talker.
FOLLOW_PROBABILITIES = {"mixed": 0.5, "follow": 1.0, "wander": 0.0, "still": 0.0}
SEAT_GAP_DEG = 25.0  # shoulder to shoulder at 1.5 m; less only where the seats would not fit
MEDIAN_TURN_S = 3.0
TURN_RANGE_S = (0.6, 15.0)
WALK_DEG_S = 12.0  # a slow walk at 1.5 m
DRIVE_RADIUS_M = 1.1  # the robot stays this near the origin
DRIVE_SPEED_M_S = 0.3
MAX_SOUND_COUNT = 1000
ROBOT_NAME = "robot"


def random_scene(
    duration_s: float = 60.0,
    talkers: int = 4,
    *,
    seed: int = 0,
    spread_deg: float = 150.0,
    overlap: float = 0.0,
    walkers: int = 0,
    head: str = "mixed",
    drive: bool = False,
    dialogue: bool = False,
    sound_count: int = 0,
    **scene: Any,
) -> Scene:
    """A meeting of talkers A, B, C... from right to left. Other keywords go to `Scene`.

    The seats lie within `spread_deg`, centred ahead. `overlap` is the fraction of turns that begin
    before the previous one has ended. The head starts at a yaw of zero, then follows the talker,
    wanders, does some of each, or is still. With `drive` the robot drives between the talkers,
    and with `dialogue` it takes turns too. `sound_count` non-speech sounds occur at random times.
    """
    for parameter, value, minimum, maximum in (
        ("talkers", talkers, 1, MAX_SPEAKERS),
        ("walkers", walkers, 0, talkers),
        ("sound_count", sound_count, 0, MAX_SOUND_COUNT),
    ):
        validate_range(parameter, value, minimum, maximum)
    if head not in FOLLOW_PROBABILITIES:
        raise InputError(f"head={head!r} is unknown: expected {', '.join(FOLLOW_PROBABILITIES)}")
    base = Scene(duration_s, seed=seed, **scene)  # validates the duration before it is filled
    seat_rng, turn_rng, head_rng, drive_rng, sound_rng = np.random.default_rng(seed).spawn(5)
    voices = seat_rng.permutation(max(talkers, len(list_speech_files(base.voices))))
    distance_range_m = (DRIVE_RADIUS_M + 0.7, DRIVE_RADIUS_M + 1.1) if drive else (1.1, 2.0)
    people = [
        Talker(
            chr(ord("A") + index),
            round(float(seat_deg), 1),
            distance_m=seat_rng.uniform(*distance_range_m),
            elevation_deg=seat_rng.uniform(-5, 10),
            sway_deg=1.5,
            level_db=seat_rng.uniform(-3, 3),
            voice=int(voices[index]),
        )
        for index, seat_deg in enumerate(_sample_seat_azimuths(talkers, spread_deg, seat_rng))
    ]
    for index in seat_rng.permutation(talkers)[:walkers]:
        people[index] = _add_walking_path(people[index], duration_s, spread_deg, seat_rng)
    names = [person.name for person in people] + [ROBOT_NAME] * dialogue
    all_turns = _sample_turns(names, duration_s, overlap, turn_rng)
    turns = [turn for turn in all_turns if turn.name != ROBOT_NAME]
    sampled: dict[str, Any] = {
        "robot_turns": tuple(turn[1:] for turn in all_turns if turn.name == ROBOT_NAME),
        "sounds": tuple(_sample_sound(duration_s, sound_rng) for _ in range(sound_count)),
    }
    if head != "still":
        sampled["yaw_deg"] = _sample_yaw_keyframes(people, turns, duration_s, head, head_rng)
    if drive:
        sampled["head_position_m"] = _sample_driving_path(duration_s, drive_rng)
    return replace(base, **(sampled | scene), talkers=people, turns=turns)


def _sample_seat_azimuths(count: int, spread_deg: float, rng: np.random.Generator) -> np.ndarray:
    gap_deg = min(SEAT_GAP_DEG, 0.8 * spread_deg / count)
    spread_deg = min(spread_deg, 360 - gap_deg)  # the first and the last are neighbours too
    slack_deg = np.sort(rng.uniform(0, spread_deg - gap_deg * (count - 1), count))
    return slack_deg + gap_deg * np.arange(count) - spread_deg / 2


def _add_walking_path(
    talker: Talker, duration_s: float, spread_deg: float, rng: np.random.Generator
) -> Talker:
    time, azimuth_deg = 0.0, get_azimuth_deg(talker, 0.0)
    keyframes = []
    while time < duration_s:
        time += rng.uniform(1, 8)
        target_deg = rng.uniform(-spread_deg / 2, spread_deg / 2)
        arrival = time + abs(target_deg - azimuth_deg) / (WALK_DEG_S * rng.uniform(0.5, 1.2))
        keyframes += [(time, azimuth_deg), (arrival, target_deg)]
        time, azimuth_deg = arrival, target_deg
    return replace(talker, azimuth_deg=keyframes, distance_m=2.1, elevation_deg=12.0)


def _sample_driving_path(
    duration_s: float, rng: np.random.Generator
) -> list[tuple[float, float, float]]:
    """Keyframes from the origin to and fro across a disc, with a short stop at each."""
    time, position, bearing = 0.0, 0j, rng.uniform(-np.pi, np.pi)
    keyframes = []
    while time < duration_s:
        time += rng.uniform(0.3, 2.0)
        bearing += np.pi + rng.uniform(-1, 1)
        target = complex(DRIVE_RADIUS_M * rng.uniform(0.7, 1) * np.exp(1j * bearing))
        arrival = time + abs(target - position) / DRIVE_SPEED_M_S
        keyframes += [(time, position.real, position.imag), (arrival, target.real, target.imag)]
        time, position = arrival, target
    return keyframes


def _sample_sound(duration_s: float, rng: np.random.Generator) -> Sound:
    kinds = [kind for kind in SOUND_KINDS if kind != "television"]  # which is speech
    length_s = min(rng.uniform(1.5, 5), duration_s / 2)
    start = rng.uniform(0, duration_s - length_s)
    return Sound(
        kinds[rng.integers(len(kinds))],
        start,
        start + length_s,
        azimuth_deg=rng.uniform(-180, 180),
        distance_m=rng.uniform(1.8, 2.2),
        level_db=rng.uniform(-6, 0),
    )


def _sample_turns(
    names: list[str], duration_s: float, overlap: float, rng: np.random.Generator
) -> list[ScriptedTurn]:
    """Everyone speaks once. After that, each talker has their own probability of speaking."""
    pending_names = [names[index] for index in rng.permutation(len(names))]
    talker_weights = rng.uniform(1, 3, len(names))
    turns: list[ScriptedTurn] = []
    start = rng.uniform(0.4, 1.0)
    while start < duration_s - TURN_RANGE_S[0]:
        length = float(np.clip(rng.lognormal(np.log(MEDIAN_TURN_S), 0.65), *TURN_RANGE_S))
        if pending_names:
            name = pending_names.pop()
            length = min(max(length, 1.5), duration_s / (len(names) + 1))
        else:
            is_eligible = [other != turns[-1].name or len(names) == 1 for other in names]
            weights = talker_weights * is_eligible
            name = names[rng.choice(len(names), p=weights / weights.sum())]
        end = min(start + length, duration_s)
        turns.append(ScriptedTurn(name, round(start, 2), min(round(end, 2), duration_s)))
        if rng.random() < overlap and len(names) > 1:
            start = end - min(rng.uniform(0.3, 1.5), length / 2, MEDIAN_TURN_S / 2)
            start = max(start, turns[-2].end if len(turns) > 1 else 0)
        else:
            start = end + (rng.uniform(1.5, 4) if rng.random() < 0.1 else rng.uniform(0.1, 0.8))
    return turns


def _sample_yaw_keyframes(
    people: Sequence[Talker],
    turns: Sequence[ScriptedTurn],
    duration_s: float,
    head: str,
    rng: np.random.Generator,
) -> list[tuple[float, float]]:
    """The head rests, then rotates towards the current talker or near someone else."""
    people_by_name = {person.name: person for person in people}
    starts = np.array([turn.start for turn in turns])
    time, yaw_deg = 0.0, 0.0
    keyframes = [(time, yaw_deg)]
    while time < duration_s:
        time += rng.uniform(0.7, 4.0)
        if rng.random() < FOLLOW_PROBABILITIES[head] and turns:
            person = people_by_name[turns[max(int(starts.searchsorted(time)) - 1, 0)].name]
            error_deg = rng.normal(0, 8)
        else:
            person, error_deg = people[int(rng.integers(len(people)))], rng.normal(0, 25)
        target_deg = get_azimuth_deg(person, time) + error_deg
        rotation_deg = float(np.degrees(wrap_angle(np.radians(target_deg - yaw_deg))))
        arrival = time + 0.3 + abs(rotation_deg) / rng.uniform(30, 90)
        keyframes += [(time, yaw_deg), (arrival, yaw_deg + rotation_deg)]
        time, yaw_deg = arrival, yaw_deg + rotation_deg
    return keyframes


def create_demo_scene() -> Scene:
    """Four seated talkers round a rotating head, with some overlap."""
    return random_scene(60, 4, seed=3, overlap=0.25)


def create_driving_demo_scene() -> Scene:
    """The robot drives between three talkers while a phone rings and someone claps."""
    sounds = [Sound("phone", 21, 25, azimuth_deg=-110), Sound("clap", 44, 46, azimuth_deg=115)]
    return random_scene(60, 3, seed=3, overlap=0.1, drive=True, sounds=sounds)


def create_dialogue_demo_scene() -> Scene:
    """Two visitors talk with the robot, interrupt it, and turn away to talk to each other."""
    orientation_deg = [(21, 0), (21.5, 110), (30, 110), (30.5, 0)]
    return Scene(
        45,
        talkers=[
            Talker("A", -35, 1.4, sway_deg=1.5, height_m=0.3, orientation_deg=orientation_deg),
            Talker("B", 40, 1.6, sway_deg=1.5, voice=3, orientation_deg=orientation_deg),
        ],
        turns=[
            *(("A", 0.6, 4), ("B", 9.2, 12.5), ("A", 16.5, 20.5)),
            *(("B", 22, 25.5), ("A", 26, 29.5), ("B", 35.5, 39.5)),
        ],
        robot_turns=[(4.6, 8.6), (13, 18), (31, 37), (40, 44)],
        yaw_deg=[
            *((1.5, 0), (2.5, -30), (10, -30), (11.3, 35), (18.3, 35), (19.6, -30)),
            *((23, -30), (24, 10), (37.2, 10), (38, 38)),
        ],
    )
