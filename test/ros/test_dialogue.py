"""dialogue.launch.xml on a simulated conversation, with the smallest Whisper model."""

import numpy as np
import pytest
from ros.launcher import Launcher
from ros.probe import Probe, encode_robot_messages

from robot_audition.io.messages.separated_audio import TOPICS
from robot_audition.io.messages.stamps import create_header, to_seconds
from robot_audition.io.messages.utterances import TRANSCRIPT_TYPE, UTTERANCE_TYPE
from robot_audition.ros.base.messages import build_message
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Talker

START, AZIMUTH_DEG = 1000.0, 35
TURNS = [("A", 0.5, 4.0), ("A", 9.0, 12.0)]  # the second starts while the robot talks
ROBOT_TURN = (5.0, 10.5)


@pytest.fixture(scope="module")
def conversation():
    return simulate(Scene(14, [Talker("A", AZIMUTH_DEG, voice=0)], TURNS, robot_turns=[ROBOT_TURN]))


@pytest.fixture(scope="module")
def probe(conversation, tmp_path_factory):
    """After the whole conversation, with the loudspeaker's audio on `playback`."""
    with Probe() as probe, Launcher(tmp_path_factory.mktemp("dialogue")) as launch:
        probe.register_launcher(launch)
        launch("dialogue.launch.xml", whisper_model="openai/whisper-tiny", language="en")
        for topic, type_name in (TOPICS | {"transcripts": TRANSCRIPT_TYPE}).items():
            probe.record_topic(topic, type_name)
        for topic in ("speakers", "interruptions", "/diagnostics"):
            probe.record_topic(topic)
        probe.wait_for_node()
        probe.wait_for_node("/transcriber")
        probe.wait_until(probe.is_connected)
        inputs = conversation.inputs(None, start=START, playback=True)
        probe.stream_messages(encode_robot_messages(inputs))
        probe.wait_until(lambda: probe.messages["utterances"])
        probe.wait_until(lambda: get_end_s(probe.messages["utterances"][-1]) > 11, 60)
        yield probe


def get_end_s(message):
    return to_seconds(message.header.stamp) - START


def test_only_the_person_raises_an_interruption_and_within_its_deadline(probe):
    (interruption,) = probe.messages["interruptions"]
    assert 9.0 < get_end_s(interruption) < 9.5
    assert np.degrees(interruption.azimuth) == pytest.approx(AZIMUTH_DEG, abs=8)
    assert {len(each.speakers) for each in probe.messages["speakers"]} == {0, 1}


def test_utterances_cover_each_turn_with_its_position(probe):
    utterances = probe.messages["utterances"]
    assert len(utterances) == len(TURNS)
    for utterance, (_, start, end) in zip(utterances, TURNS, strict=True):
        audio_start = to_seconds(utterance.audio.header.stamp) - START
        audio_end = audio_start + len(utterance.audio.samples) / utterance.audio.rate
        assert start - 0.7 < audio_start <= start + 0.1 and end - 0.3 < audio_end < end + 0.8
        azimuth = np.arctan2(utterance.position.y, utterance.position.x)
        assert np.degrees(azimuth) == pytest.approx(AZIMUTH_DEG, abs=8)


def test_transcript_has_text_and_the_fields_of_its_utterance(probe):
    transcript = probe.wait_until(lambda: probe.messages["transcripts"])[0]
    utterance = probe.messages["utterances"][0]
    for name in ("header", "start", "id", "name", "voice_id", "position"):
        assert getattr(transcript, name) == getattr(utterance, name)
    print(transcript.text)
    assert len(transcript.text.split()) >= 4 and transcript.language == "en"
    probe.wait_until(lambda: probe.get_diagnostic_values("/transcriber")["backlog_s"] == "0.0")


def test_speech_stream_has_whisper_ros_format_and_not_the_robots_voice(probe, conversation):
    chunks = probe.messages["speech_audio"]
    info = chunks[0].audio.info
    assert (info.format, info.channels, info.rate, info.chunk) == (1, 1, 16_000, 512)
    times = np.array([get_end_s(each) for each in chunks])
    np.testing.assert_allclose(np.diff(times), 0.032, atol=1e-3)
    power = np.array([np.mean(np.square(each.audio.audio_data.float32_data)) for each in chunks])
    speech_power = power[(times > 1) & (times < 4)].mean()
    assert speech_power > 0.05 * np.mean(conversation.audio[16_000:64_000] ** 2)
    assert power[(times > 5.5) & (times < 8.5)].mean() < speech_power / 100


def test_transcriber_reports_an_invalid_utterance_and_keeps_running(probe):
    probe.advertise_topics({"utterances": UTTERANCE_TYPE})
    audio = {"rate": 44_100, "channels": 2, "samples": np.zeros(8)}
    message = build_message(UTTERANCE_TYPE, {"header": create_header(1.0), "audio": audio})
    probe.publish_message("utterances", message)
    assert "rate=44100" in probe.wait_for_problem("bad_utterances", "/transcriber")
