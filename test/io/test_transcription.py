import json
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest

from robot_audition.errors import InputError
from robot_audition.io.transcript_files import (
    assign_final_speakers,
    write_transcript_json,
    write_webvtt,
)
from robot_audition.io.transcription import Transcriber, TranscriptionWorker
from robot_audition.separation.utterances import Utterance
from robot_audition.simulation.speech_corpus import load_speech_sample
from robot_audition.tracking.dialogue.transcript import Transcript
from robot_audition.tracking.outputs import Meeting, Speaker, Turn

MODEL_NAME = "openai/whisper-tiny"
ANN = Speaker(0, "Ann")


def create_utterance(samples, start=0.0):
    end, unknown = start + len(samples) / 16000, [np.nan] * 3
    return Utterance(ANN, start, end, 0.5, *unknown, np.array(unknown), samples, 16000, start)


class BlockingTranscriber:
    def __init__(self):
        self.started, self.release = threading.Event(), threading.Event()

    def transcribe(self, utterance):
        self.started.set()
        assert self.release.wait(30)
        if utterance.start < 0:
            raise RuntimeError("out of memory")
        return Transcript(
            ANN, utterance.start, utterance.end, 0, "text" * (utterance.start != 4), "en"
        )


def test_whisper_transcribes_quiet_speech_and_detects_its_language():
    transcriber = Transcriber(MODEL_NAME)
    transcript = transcriber.transcribe(
        create_utterance(1e-3 * load_speech_sample(0).samples[:64000], 2)
    )
    assert (transcript.speaker, transcript.start, transcript.language) == (ANN, 2, "en")
    assert "learn more technical information" in transcript.text.lower()
    assert transcriber.transcribe(create_utterance(np.zeros(16000, np.float32))).text == ""


def test_unusable_model_or_language_is_an_input_error(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="language='english'"):
        Transcriber(MODEL_NAME, "english")
    with pytest.raises(InputError, match="is not a directory, and cannot be downloaded"):
        Transcriber("no such model")
    with pytest.raises(InputError, match=r"has neither model\.bin"):
        Transcriber(str(tmp_path))
    (tmp_path / "model.bin").write_bytes(b"")
    with pytest.raises(InputError, match="Cannot load"):
        Transcriber(str(tmp_path))
    monkeypatch.setitem(sys.modules, "faster_whisper", None)
    with pytest.raises(InputError, match=r"robot_audition\[transcribe\]"):
        Transcriber(MODEL_NAME)


def test_live_worker_never_waits_and_drops_the_oldest_waiting_utterances():
    transcriber = BlockingTranscriber()
    worker = TranscriptionWorker(transcriber, max_backlog_s=2.5)
    for start in range(6):
        worker.submit(create_utterance(np.zeros(16000), start))
        assert transcriber.started.wait(30)
    assert (worker.take(), worker.backlog_s, worker.dropped_count) == ([], 3, 3)
    assert [problem.code for problem in worker.get_problems()] == ["transcription_backlog"]
    transcriber.release.set()
    assert [transcript.start for transcript in worker.finish()] == [0, 5]  # 4 has no text
    worker.close()


def test_failure_is_a_problem_when_live_and_raised_for_files():
    transcriber = BlockingTranscriber()
    transcriber.release.set()
    live, offline = (TranscriptionWorker(transcriber, limit_s) for limit_s in (60, None))
    for worker in (live, offline):
        worker.submit(create_utterance(np.zeros(160), -1))
    assert live.finish() == []
    assert "out of memory" in live.get_problems()[0].message
    with pytest.raises(RuntimeError):
        offline.finish()


def test_files_keep_names_and_text_as_text(tmp_path):
    transcript = Transcript(Speaker(0, "<b>Zoë"), 3700.5, 3702, np.pi / 2, "a --> b\n\n& <i>", "en")
    write_webvtt(tmp_path / "text.vtt", [transcript], time_origin=39)
    assert (tmp_path / "text.vtt").read_text(encoding="utf-8") == (
        "WEBVTT\n\n01:01:01.500 --> 01:01:03.000\n<v &lt;b&gt;Zoë>a --&gt; b &amp; &lt;i&gt;\n"
    )
    write_transcript_json(tmp_path / "text.json", [transcript], time_origin=3700)
    document = json.loads((tmp_path / "text.json").read_bytes())
    assert document["version"] == 1
    assert document["utterances"] == [
        {"speaker": "<b>Zoë", "start": 0.5, "end": 2, "azimuth_deg": 90}
        | {"language": "en", "text": transcript.text}
    ]


def test_final_speakers_follow_merges_and_revised_turns_but_not_overlap():
    bob, live = Speaker(1, "Bob"), Transcript(Speaker(5, "speaker6"), 0, 2, 0, "text", "en")
    turns = [Turn(bob, 0, 3), Turn(ANN, 0.5, 2), Turn(bob, 4, 6)]
    transcripts = [replace(live, start=start, end=start + 2) for start in (8, 4, 0)]
    final = assign_final_speakers(transcripts, Meeting([], turns, {5: 4, 4: 0}))
    assert [transcript.speaker for transcript in final] == [ANN, bob, ANN]
