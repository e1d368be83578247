"""Simulated clips of a standing talker, and a model trained on them, for the tests."""

from functools import cache

import numpy as np
import soundfile

from robot_audition.io.single_mic.manifest import write_manifest
from robot_audition.simulation.single_mic_room import (
    RATE_HZ,
    SingleMicRoom,
    render_recording,
    split_speech_segments,
)
from robot_audition.simulation.speech_corpus import load_speech_sample
from robot_audition.single_mic.default import DEFAULT_METHOD
from robot_audition.single_mic.labels import Clip, Pose, Position

ROOM = SingleMicRoom(reverberation_s=0.28)
POSES = [
    Pose(Position.from_azimuth(azimuth_deg), orientation_deg)
    for azimuth_deg in (40.0, 120.0)
    for orientation_deg in (0.0, 90.0, 180.0)
]
TRAINING_OFFSET_COUNT = 8  # for training; the later ones are for testing


@cache
def get_impulse_response(pose, take):
    rng = np.random.default_rng([take, int(pose.position.azimuth_deg), int(pose.orientation_deg)])
    return ROOM.sample_impulse_response(
        ROOM.get_mouth_position(pose.position.azimuth_deg), pose.orientation_deg, rng
    )


def render_speech(pose, seconds, seed=0, voice=1):
    """By default another voice than in training, with a mouth offset that was not trained."""
    rng = np.random.default_rng(seed)
    speech = load_speech_sample(voice).sample_utterance(int(seconds * RATE_HZ), rng)
    return render_recording(
        speech, get_impulse_response(pose, TRAINING_OFFSET_COUNT + seed % 3), rng
    )


def create_clips(voice, takes, clips_per_take):
    rng, segments = (
        np.random.default_rng(voice),
        split_speech_segments(load_speech_sample(voice).samples),
    )
    return [
        Clip(
            render_recording(segments[k], get_impulse_response(pose, take), rng),
            pose,
            f"{pose} {take}",
        )
        for pose in POSES
        for take in takes
        for k in rng.choice(len(segments), clips_per_take, replace=False)
    ]


@cache
def get_training_clips():
    return create_clips(0, range(TRAINING_OFFSET_COUNT), 4)


@cache
def get_unseen_talker_clips():
    return [
        clip
        for voice in (1, 2)
        for clip in create_clips(voice, range(TRAINING_OFFSET_COUNT, TRAINING_OFFSET_COUNT + 3), 2)
    ]


@cache
def get_trained_model():
    return DEFAULT_METHOD.train(get_training_clips())


def write_clips(directory, clips, name="train"):
    """The path of their manifest."""
    rows = [(f"{name}{k}.wav", clip.pose) for k, clip in enumerate(clips)]
    for (file, _), clip in zip(rows, clips, strict=True):
        soundfile.write(directory / file, clip.samples, RATE_HZ)
    write_manifest(directory / f"{name}.csv", rows)
    return directory / f"{name}.csv"


def generate_background_noise(seconds, seed=0):
    return np.random.default_rng(seed).normal(0, 0.001, int(seconds * RATE_HZ)).astype(np.float32)
