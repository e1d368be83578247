"""The messages with separated audio, behind a tracker that reports the ground truth."""

import numpy as np
import pytest
from oracle_method import create_oracle

from robot_audition.errors import InputError
from robot_audition.io.messages.output_encoder import OutputEncoder
from robot_audition.io.messages.separated_audio import SeparatedAudioEncoder
from robot_audition.io.messages.typestore import create_message
from robot_audition.io.messages.utterances import TranscriptEncoder
from robot_audition.settings.outputs import OutputSettings
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Talker
from robot_audition.tracking.dialogue.transcript import Transcript
from robot_audition.tracking.tracker import Tracker

TURNS = [("A", 0.3, 2.0), ("B", 2.8, 5.0)]


@pytest.fixture(scope="module")
def meeting():
    return simulate(Scene(6, [Talker("A", 40), Talker("B", -30)], TURNS, rate=48_000))


def encode_audio_messages(meeting, topics):
    encoder = OutputEncoder(OutputSettings(), topics.__contains__)
    audio_encoder = SeparatedAudioEncoder(meeting.scene.microphones, encoder)
    tracker = Tracker(method=create_oracle(meeting.truth), on_frames=audio_encoder.push)
    messages = []
    for item in meeting.inputs(None, chunk_s=0.05):
        assert not list(encoder.encode_update(tracker.push(item)))
        messages += audio_encoder.take_messages()
    messages += audio_encoder.finish()
    assert {each.topic for each in messages} == set(topics)
    return [create_message(each.type_name, **each.fields) for each in messages]


def test_speech_stream_is_continuous_and_holds_each_talker_in_turn(meeting):
    chunks = encode_audio_messages(meeting, ["speech_audio"])
    times = [each.header.stamp.sec + 1e-9 * each.header.stamp.nanosec for each in chunks]
    np.testing.assert_allclose(np.diff(times), 512 / 16_000, atol=1e-3)
    samples = np.concatenate([each.audio.audio_data.float32_data for each in chunks])
    for _, start, end in TURNS:
        first = round((start - times[0]) * 16_000)
        stream = samples[max(first, 0) : round((end - times[0]) * 16_000)]
        assert stream.std() > 0.3 * meeting.audio[round(start * 48_000) : round(end * 48_000)].std()


def test_voice_audio_is_encoded_only_for_the_requested_voice(meeting):
    chunks = encode_audio_messages(meeting, ["humans/voices/s1/audio"])
    assert sum(len(each.data) for each in chunks) / 2 / 16_000 == pytest.approx(6 - 2.8, abs=0.2)


def test_transcripts_keep_the_fields_of_their_utterances(meeting):
    messages, encoder = encode_audio_messages(meeting, ["utterances"]), TranscriptEncoder()
    utterances = [encoder.decode_utterance(message) for message in messages]
    assert [np.degrees(each.azimuth) for each in utterances] == pytest.approx([40, -30])
    for message, each in zip(messages, utterances, strict=True):
        transcript = Transcript(each.speaker, each.start, each.end, each.azimuth, "<b>", "en")
        _, type_name, _, fields = encoder.encode_transcript(transcript)
        result = create_message(type_name, **fields)
        for name in ("header", "start", "id", "name", "voice_id", "position"):
            assert getattr(result, name) == getattr(message, name)
        assert result.text == "<b>"
    messages[0].audio.samples[5] = np.inf
    with pytest.raises(InputError, match="finite"):
        encoder.decode_utterance(messages[0])
