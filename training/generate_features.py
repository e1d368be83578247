"""Render random scenes, and store the front end's features and the labels of their tracks.

python training/generate_features.py CORPUS_DIRECTORY OUTPUT_DIRECTORY
"""

import argparse
import multiprocessing
from functools import partial
from pathlib import Path

import numpy as np
from corpus import Corpus, find_runs, load_corpus
from dataset import LABELS
from random_signals import draw_curve
from rigs import Rig
from rooms import Room
from scene_features import analyze_scene
from scenes import BLOCK_COUNT, Scene, Source, draw_mixed_sources, draw_voice_sources, render_scene
from scipy import ndimage

PARTS = ("validation", "training", "validation_voices", "training_voices")
SCENES_PER_ROOM, ROOMS_PER_SHARD = 4, 10
HELD_OUT_SOUNDS = "ringtones|scratch-Instruments|hyperrogue"
# Distances between the observable components of two directions, about radians. A track within the
# first is on the source and one beyond the second is not; in between, its labels do not count.
SAME_DIRECTION, OTHER_DIRECTION = 0.11, 0.2
HOLD_BLOCKS = 50  # for which the tracker goes on analysing a silent source
MAX_FACING_ANGLE = np.radians(45)

corpora: dict[str, Corpus] = {}  # inherited by the worker processes


def _perturb_direction(direction: np.ndarray, std: float, rng: np.random.Generator) -> np.ndarray:
    """Return (BLOCK_COUNT, 3) vectors that wander about `direction`."""
    knot_count = rng.choice([2, 8, 40])
    error = np.column_stack([draw_curve(rng, BLOCK_COUNT, knot_count) for _ in range(3)])
    directions = direction + std * error
    return directions * np.linalg.norm(direction) / np.linalg.norm(directions, axis=1)[:, None]


def _extend_activity(is_active: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the blocks from just after each onset until HOLD_BLOCKS after the activity ends."""
    held = np.convolve(is_active, np.ones(HOLD_BLOCKS))[:BLOCK_COUNT] > 0
    return held & np.pad(held, (rng.choice([0, 0, 1, 1, 2, 4]), 0))[:BLOCK_COUNT]


def draw_tracks(
    scene: Scene, rig: Rig, rng: np.random.Generator
) -> list[tuple[Source | None, np.ndarray, np.ndarray]]:
    """Return each track's source (None for a ghost), mean direction and direction in each block."""
    tracks: list[tuple[Source | None, np.ndarray, np.ndarray]] = []
    is_calibrated = rng.random() < 0.8

    def add_track(source: Source | None, direction: np.ndarray, is_tracked: np.ndarray) -> None:
        others = np.reshape([track[1] for track in tracks], (-1, 3))
        offsets = rig.project_directions(others) - rig.project_directions(direction)
        if np.all(np.linalg.norm(offsets, axis=1) > SAME_DIRECTION):
            std = rng.choice([0.015, 0.035, 0.07], p=[0.45, 0.4, 0.15])
            center = rig.find_apparent_direction(direction) if is_calibrated else direction
            directions = _perturb_direction(center, std, rng)
            if len(rig.project_directions(center)) == 2 and rng.random() < 0.3:
                directions[:, :2] *= rng.uniform(0.88, 1.06)  # a flat array's error of elevation
            tracks.append((source, direction, np.where(is_tracked[:, None], directions, np.nan)))

    always, hold_probability = np.ones(BLOCK_COUNT, bool), rng.choice([0.0, 0.7, 1.0])
    for source in scene.sources:
        if rng.random() < 0.93:
            is_held = rng.random() < hold_probability
            is_tracked = _extend_activity(source.is_active, rng) if is_held else always
            add_track(source, source.propagation.direction, is_tracked)
    for _ in range(rng.choice([0, 1, 1, 2]) + (not tracks)):
        azimuth = rng.uniform(-np.pi, np.pi)
        direction, is_tracked = np.array([np.cos(azimuth), np.sin(azimuth), 0]), always
        if scene.sources and rng.random() < 0.75:
            source = scene.sources[rng.integers(len(scene.sources))]
            if rng.random() < 0.55:
                direction = source.propagation.reflection_directions[rng.integers(4)]
            else:
                angle = rng.choice([-1, 1]) * np.radians(rng.uniform(12, 35))
                x, y, z = source.propagation.direction
                rotated = complex(x, y) * np.exp(1j * angle)
                direction = np.array([rotated.real, rotated.imag, z])
        if rng.random() < 0.6:
            is_tracked = _extend_activity(rng.random(BLOCK_COUNT) < 0.015, rng)
        add_track(None, direction, is_tracked)
    return tracks


def label_track(scene: Scene, rig: Rig, owner: Source | None, direction: np.ndarray) -> np.ndarray:
    """Return (BLOCK_COUNT,) LABELS for a track whose mean direction is `direction`."""
    labels = np.zeros(BLOCK_COUNT, LABELS)
    labels["speaker"], labels["is_head"] = -1, rig.is_head
    audibility, is_ambiguous = np.zeros((2, BLOCK_COUNT)), np.zeros((2, BLOCK_COUNT), bool)
    is_active, talker_count = np.zeros((2, BLOCK_COUNT), bool), np.zeros(BLOCK_COUNT, int)
    for source in scene.sources:
        components = rig.project_directions(np.array([source.propagation.direction, direction]))
        distance, row = np.linalg.norm(components[0] - components[1]), int(source.speakers is None)
        labels["rival_count"] += source.is_active & (source is not owner)
        if distance <= SAME_DIRECTION:
            is_active[row] |= source.is_active
            talker_count += source.is_active & (row == 0)
            source_audibility = np.clip((10 * np.log10(source.power) + 20) / 10, 0, 1)
            audibility[row] = np.maximum(audibility[row], source.is_active * source_audibility)
        elif distance < OTHER_DIRECTION:
            is_ambiguous[row] |= source.is_active
    # The last blocks of a sound are still in the analysis window when its label ends.
    is_ending = ndimage.maximum_filter1d(is_active, 3, origin=1) & ~is_active
    weights = np.where(is_active, audibility, np.where(is_ending, 0.2, 1.0) * ~is_ambiguous)
    labels["targets"][:, :2], labels["weights"][:, :2] = is_active.T, weights.T
    if owner and owner.speakers is not None:
        is_alone = owner.is_active & (talker_count == 1)
        angle = abs(owner.orientation)
        labels["targets"][:, 2] = angle < MAX_FACING_ANGLE
        labels["weights"][:, 2] = (
            is_alone * audibility[0] * min(abs(angle - MAX_FACING_ANGLE) * 4, 1)
        )
        labels["speaker"] = np.where(is_alone & (audibility[0] > 0.5), owner.speakers, -1)
    return labels


def write_shard(output_directory: Path, part: str, room_count: int, seed: int) -> None:
    """Write the tracked intervals of `room_count` rooms, one after another."""
    rng, features, labels = np.random.default_rng([seed, PARTS.index(part)]), [], []
    is_training = part.startswith("training")
    corpus = corpora["training" if is_training else "validation"]
    for _ in range(room_count):
        room = Room(rig := Rig(rng), rng)
        for _ in range(SCENES_PER_ROOM):
            if part.endswith("voices"):
                dry_sources = draw_voice_sources(corpus, rng)
            else:
                dry_sources = draw_mixed_sources(corpus, is_training, rng)
            scene = render_scene(room, dry_sources, corpus, rng)
            tracks = draw_tracks(scene, rig, rng)
            directions = np.stack([track[2] for track in tracks], axis=1)
            scene_features = analyze_scene(
                scene.audio, scene.rate, rig.microphones, directions, scene.head_speed
            )
            for index, (source, direction, _) in enumerate(tracks):
                track_labels = label_track(scene, rig, source, direction)
                is_analyzed = scene_features[:, index].any(axis=1)
                runs = find_runs(is_analyzed)
                track_labels["is_interval_start"][runs[:, 0]] = True
                track_labels["is_track_start"][runs[:1, 0]] = True
                features.append(scene_features[is_analyzed, index].astype(np.float16))
                labels.append(track_labels[is_analyzed])
    np.save(output_directory / f"{part}-{seed:05}.features.npy", np.concatenate(features))
    np.save(output_directory / f"{part}-{seed:05}.labels.npy", np.concatenate(labels))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus_directory", type=Path)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument(
        "--rooms",
        type=int,
        nargs=4,
        default=[400, 6000, 200, 6000],
        metavar=PARTS,
        help="32 s each",
    )
    parser.add_argument("--held-out-sounds", default=HELD_OUT_SOUNDS, help="a regular expression")
    parser.add_argument("--first-seed", type=int, default=1, help="each room takes one")
    arguments = parser.parse_args()
    corpora["training"], corpora["validation"] = load_corpus(
        arguments.corpus_directory, arguments.held_out_sounds
    )
    arguments.output_directory.mkdir(parents=True, exist_ok=True)
    write = partial(write_shard, arguments.output_directory)
    write("training", 1, 0)  # compiles the front end before the workers fork
    jobs = [
        (part, min(ROOMS_PER_SHARD, count - first), arguments.first_seed + first)
        for part, count in zip(PARTS, arguments.rooms, strict=True)
        for first in range(0, count, ROOMS_PER_SHARD)
    ]
    jobs.sort(key=lambda job: job[2])  # an interrupted run leaves some of each part
    with multiprocessing.get_context("fork").Pool() as pool:
        pool.starmap(write, jobs, chunksize=1)


if __name__ == "__main__":
    main()
