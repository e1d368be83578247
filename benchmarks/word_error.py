"""Whisper's word error rate on one raw microphone and on our utterances (`pip install jiwer`).

CORPUS has FLAC files and text.tsv (name, tab, text), as CMU ARCTIC does. Its sentences are spoken
in a simulated room: alone, with an equally loud rival, and over the robot's voice 12 dB louder.
The raw microphone is the one nearest the talker, cut at the true sentence boundaries. Ours are
the live utterances that come from the talker's side.
"""

import argparse
import re
from dataclasses import replace
from pathlib import Path

import jiwer
import numpy as np
import soundfile
import soxr

from robot_audition.io.microphone_file import load_microphones
from robot_audition.io.transcription import Transcriber
from robot_audition.separation.utterances import Utterance, UtteranceSegmenter
from robot_audition.simulation.ground_truth import GroundTruth
from robot_audition.simulation.meeting import SimulatedMeeting
from robot_audition.simulation.render import FIRST_TALKER, SPEECH_RMS, Renderer
from robot_audition.simulation.scene import Scene, Talker
from robot_audition.simulation.speech_corpus import RATE_HZ, find_phrases
from robot_audition.tracking.outputs import Speaker
from robot_audition.tracking.tracker import Tracker

SENTENCES_PER_SCENE, START_S, GAP_S, MARGIN_S = 10, 3.0, 1.5, 0.2
CONDITIONS = ("alone", "rival", "robot")


class SentenceRenderer(Renderer):
    """Talker A speaks the given sentences, one in each turn."""

    def __init__(self, truth, sentences):
        super().__init__(truth)
        self._sentences = sentences

    def _add_talker(self, output, name):
        if name != "A":
            super()._add_talker(output, name)
            return
        starts = [start for talker, start, _ in self.scene.turns if talker == name]
        for sentence, start in zip(self._sentences, starts, strict=True):
            self._add_room_source(
                output,
                SPEECH_RMS * sentence,
                start,
                FIRST_TALKER,
                lambda time: self.truth.get_room_position_m(name, time),
            )


def read_sentence(path):
    samples, rate = soundfile.read(path, dtype="float32")
    samples = soxr.resample(samples, rate, RATE_HZ)
    phrases = find_phrases(samples)
    samples = samples[max(phrases[0, 0] - 800, 0) : phrases[-1, 1] + 800]
    return samples / samples.std()


def render_meeting(sentences, condition, microphones, seed):
    rng, side = np.random.default_rng(seed), (-1) ** seed
    durations_s = np.array([len(sentence) / RATE_HZ for sentence in sentences])
    ends = START_S + np.cumsum(durations_s + GAP_S) - GAP_S
    whole = 0.5, float(ends[-1]) + 1
    turns = [
        ("A", end - duration_s, end) for duration_s, end in zip(durations_s, ends, strict=True)
    ]
    scene = Scene(
        whole[1] + 0.5,
        [
            Talker("A", side * rng.uniform(20, 50), voice=4),
            Talker("B", -side * rng.uniform(20, 50), voice=0),
        ],
        turns + [("B", *whole)] * (condition == "rival"),
        yaw_deg=lambda time: 15 * np.sin(0.5 * time),
        microphones=microphones,
        reverberation_s=rng.uniform(0.3, 0.5),
        robot_turns=[whole] * (condition == "robot"),
        robot_voice_db=12,
        seed=seed,
    )
    truth = GroundTruth(scene)
    return SimulatedMeeting(scene, truth, SentenceRenderer(truth, sentences).render_mixture())


def extract_raw_utterances(meeting):
    azimuth, unknown = np.radians([meeting.scene.talkers[0].azimuth_deg]), [np.nan] * 4
    advances_s = meeting.scene.microphones.compute_time_advances(azimuth, np.array([1000.0]))
    channel = meeting.audio[:, advances_s.argmax()]
    for name, start, end in meeting.scene.turns:
        if name == "A":
            samples = channel[
                round((start - MARGIN_S) * RATE_HZ) : round((end + MARGIN_S) * RATE_HZ)
            ]
            yield Utterance(
                Speaker(0, name), start, end, *unknown, np.zeros(3), samples, RATE_HZ, start
            )


def track_utterances(meeting):
    segmenter = UtteranceSegmenter(meeting.scene.microphones)
    tracker = Tracker(None, meeting.scene.microphones, on_frames=segmenter.push)
    for item in meeting.inputs(playback=True):
        tracker.push(item)
    tracker.finish()
    side = np.sign(meeting.scene.talkers[0].azimuth_deg)
    utterances = [each for each in segmenter.finish() if side * np.sin(each.azimuth) > 0]
    return sorted(utterances, key=lambda utterance: utterance.start)


def normalize_text(parts):
    return " ".join(re.findall(r"[a-z0-9']+", " ".join(parts).lower()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--whisper-model", default="openai/whisper-tiny")
    parser.add_argument("--mics", nargs="+", default=["head", "respeaker"])
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=CONDITIONS)
    parser.add_argument("--sentences", type=int, default=50)
    arguments = parser.parse_args()
    transcriber = Transcriber(arguments.whisper_model, "en")
    lines = (arguments.corpus / "text.tsv").read_text(encoding="utf-8").splitlines()
    entries = [line.split("\t") for line in lines[: arguments.sentences]]
    for preset in arguments.mics:
        microphones = replace(load_microphones(preset), channels=None)
        for condition in arguments.conditions:
            references, hypotheses = [], {extract_raw_utterances: [], track_utterances: []}
            for seed, first in enumerate(range(0, len(entries), SENTENCES_PER_SCENE)):
                names, texts = zip(*entries[first : first + SENTENCES_PER_SCENE], strict=True)
                sentences = [read_sentence(arguments.corpus / f"{name}.flac") for name in names]
                meeting = render_meeting(sentences, condition, microphones, seed)
                references.append(normalize_text(texts))
                for get_utterances, results in hypotheses.items():
                    transcripts = map(transcriber.transcribe, get_utterances(meeting))
                    results.append(normalize_text(each.text for each in transcripts))
            raw, ours = (jiwer.wer(references, results) for results in hypotheses.values())
            print(f"{preset}, {condition}: raw {raw:.1%}, ours {ours:.1%}", flush=True)


if __name__ == "__main__":
    main()
