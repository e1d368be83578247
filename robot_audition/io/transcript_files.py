"""Speaker-labelled transcripts as JSON and as WebVTT."""

import html
import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from robot_audition.io.files.atomic import write_text
from robot_audition.io.files.results import round_degrees
from robot_audition.tracking.dialogue.final_speakers import FinalSpeakers
from robot_audition.tracking.dialogue.transcript import Transcript
from robot_audition.tracking.outputs import Meeting

FORMAT, FORMAT_VERSION = "robot_audition.transcript", 1


def assign_final_speakers(transcripts: Iterable[Transcript], meeting: Meeting) -> list[Transcript]:
    """Return the transcripts by start, with the speakers and names of the final result."""
    speakers = FinalSpeakers(meeting)
    return [
        replace(each, speaker=speakers.find_speaker(each.speaker, each.start, each.end))
        for each in sorted(transcripts, key=lambda transcript: transcript.start)
    ]


def write_transcript_json(
    path: Path, transcripts: Iterable[Transcript], time_origin: float = 0.0
) -> None:
    utterances = [
        {
            "speaker": transcript.speaker.name,
            "start": round(transcript.start - time_origin, 3),
            "end": round(transcript.end - time_origin, 3),
            "azimuth_deg": round_degrees(transcript.azimuth),
            "language": transcript.language,
            "text": transcript.text,
        }
        for transcript in transcripts
    ]
    document = {"format": FORMAT, "version": FORMAT_VERSION, "utterances": utterances}
    write_text(path, json.dumps(document, ensure_ascii=False, indent=2) + "\n")


def write_webvtt(path: Path, transcripts: Iterable[Transcript], time_origin: float = 0.0) -> None:
    cues = [
        f"{_format_timestamp(each.start - time_origin)} --> "
        f"{_format_timestamp(each.end - time_origin)}\n"
        f"<v {_escape_cue_text(each.speaker.name)}>{_escape_cue_text(each.text)}\n"
        for each in sorted(transcripts, key=lambda transcript: transcript.start)
    ]
    write_text(path, "\n".join(["WEBVTT\n", *cues]))


def _format_timestamp(time_s: float) -> str:
    seconds, milliseconds = divmod(max(round(1000 * time_s), 0), 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{milliseconds:03}"


def _escape_cue_text(text: str) -> str:
    """Escape markup, and remove line breaks, since a blank line would end the cue."""
    return html.escape(" ".join(text.split()), quote=False)
