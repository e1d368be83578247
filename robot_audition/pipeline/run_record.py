"""run.json: the settings and the summary of a run. It is also the manifest of its files."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any

from robot_audition.errors import Problem
from robot_audition.io.files.output_directory import read_json_object
from robot_audition.io.files.results import SpeakerRow
from robot_audition.pipeline.job import Job
from robot_audition.settings.fields import Settings
from robot_audition.settings.load import list_settings

RUN_RECORD_FILENAME = "run.json"
BAG_MANIFEST_FILENAME = "manifest.json"  # in the directory of --bag-out
RUN_RECORD_VERSION = 2  # version 1 has no manifest, no microphones, and six values a speaker


@dataclass
class Summary:
    name: str
    duration_s: float
    rate: int
    channels: int
    head: str  # the source of the head's motion, in words
    speakers: list[SpeakerRow]
    problems: list[Problem]
    files: list[str] = field(default_factory=list)  # relative to the output directory
    microphones: str = ""  # the rig that was assumed, in words
    sound_event_count: int = 0
    notices: list[str] = field(default_factory=list)  # of files that were moved; not stored


@dataclass(frozen=True)
class RunRecord:
    fingerprint: str
    summary: Summary


def build_run_record(job: Job, fingerprint: str, summary: Summary) -> dict[str, Any]:
    """Return the contents of run.json, without the manifest."""
    return {
        "version": RUN_RECORD_VERSION,
        "fingerprint": fingerprint,
        "job": {
            "recording": str(job.recording),
            "out": str(job.out),
            "pose": _format_path(job.pose),
            "seats": _format_path(job.seats),
            "mics": job.mics,
            "settings": _build_settings_record(job.settings),
            "bag": _build_settings_record(job.bag),
            "report": job.report,
            "report_audio": job.report_audio,
            "reference": _format_path(job.reference),
            "reference_seats": _format_path(job.reference_seats),
            "separate": job.separate,
            "bag_out": _format_path(job.bag_out),
            "messages": _build_settings_record(job.messages),
            "playback": _format_path(job.playback),
            "speaker_db": _format_path(job.speaker_db),
            "speaker_model": job.speaker_model,
            "utterances": job.utterances,
            "transcribe": job.transcribe,
            "whisper_model": job.whisper_model,
            "language": job.language,
        },
        "summary": {
            "name": summary.name,
            "duration_s": summary.duration_s,
            "rate": summary.rate,
            "channels": summary.channels,
            "head": summary.head,
            "microphones": summary.microphones,
            "speakers": [list(row) for row in summary.speakers],
            "sound_events": summary.sound_event_count,
            "problems": [{"code": each.code, "message": each.message} for each in summary.problems],
            "files": summary.files,
        },
    }


def read_run_record(output_directory: Path) -> RunRecord | None:
    """Read the run.json of any release. Returns None if there is none, or it is not ours."""
    record = read_json_object(output_directory / RUN_RECORD_FILENAME)
    with suppress(KeyError, TypeError):
        stored = record["summary"]
        summary = Summary(
            name=stored["name"],
            duration_s=stored["duration_s"],
            rate=stored["rate"],
            channels=stored["channels"],
            head=stored["head"],
            speakers=[SpeakerRow(*row) for row in stored["speakers"]],
            problems=[Problem(each["code"], each["message"]) for each in stored["problems"]],
            files=[str(name) for name in stored["files"]],
            microphones=stored.get("microphones", ""),
            sound_event_count=stored.get("sound_events", 0),
        )
        return RunRecord(record["fingerprint"], summary)
    return None


def _format_path(path: Path | None) -> str | None:
    return None if path is None else str(path)


def _build_settings_record(settings: Settings) -> dict[str, Any]:
    """Nest the values under their documented keys, as in a settings file."""
    record: dict[str, Any] = {}
    for setting in list_settings(type(settings)):
        *groups, name = keys = setting.key.split(".")
        group_record = reduce(lambda parent, group: parent.setdefault(group, {}), groups, record)
        group_record[name] = reduce(getattr, keys, settings)
    return record
