"""Parameters that only the nodes have."""

from dataclasses import dataclass

from robot_audition.settings.fields import Settings, declare_setting

DEMO_SCENES = ("meeting", "driving", "dialogue")
_MICS_DESCRIPTION = "A preset, a microphone file or a calibration. Default: a human-sized head."
_SPEED_DESCRIPTION = "Simulated seconds in each second, if the tracker keeps up."


@dataclass(frozen=True)
class TrackerNodeSettings(Settings):
    seats: str | None = declare_setting(None, "A seat file. Default: speakers are discovered.")
    mics: str | None = declare_setting(None, _MICS_DESCRIPTION)
    separate: bool = declare_setting(
        False, "Publish separated audio: `utterances`, `speech_audio` and each voice's topic."
    )
    speaker_model: str | None = declare_setting(
        None, "A pretrained speaker model's name or ONNX file. Default: the built-in embedding."
    )
    speaker_db: str | None = declare_setting(
        None, "The directory of the speaker database, which the enrolment services need."
    )
    global_hri_topics: bool = declare_setting(
        True, "In a namespace, also publish under `/humans/voices`, where libhri subscribes."
    )


@dataclass(frozen=True)
class PlaySettings(Settings):
    recording: str | None = declare_setting(
        None, "A bag or an audio file. Default: the simulated `scene`."
    )
    pose: str | None = declare_setting(None, "A pose table for an audio file.")
    speed: float = declare_setting(
        1.0, "Seconds of the recording in each second.", within=(0.01, 100)
    )
    loop: bool = declare_setting(False, "Start again at the end.")
    wait_for_subscriber: bool = declare_setting(True, "Start once `audio` has a subscriber.")
    clock: bool = declare_setting(True, "Publish the recording's time on `/clock`.")
    frame_id: str = declare_setting("head", "The frame of an audio file's microphones.")
    audio_topic: str | None = declare_setting(None, "The bag's audio topic. Default: the only one.")
    pose_topic: str | None = declare_setting(
        None, "The bag's head pose topic. Default: found by type."
    )
    scene: str = declare_setting(
        "meeting", "The simulated scene that is played without a recording.", choices=DEMO_SCENES
    )


@dataclass(frozen=True)
class CaptureSettings(Settings):
    device: str | None = declare_setting(
        None, "The sound card's number, or part of its name. Default: the system's input."
    )
    rate: int | None = declare_setting(
        None, "The sample rate in Hz. Default: the card's own.", within=(8_000, 384_000)
    )
    channels: int = declare_setting(2, "How many channels to read.", within=(1, 64))
    frame_id: str = declare_setting("head", "The microphones' frame.")


@dataclass(frozen=True)
class ComeHereSettings(Settings):
    stop_distance_m: float = declare_setting(
        1.0, "The horizontal distance from the base to the speaker at the goal.", within=(0.3, 10)
    )
    parallax_leg_m: float = declare_setting(
        1.0, "The length of each leg that is driven to measure the range.", within=(0.5, 5)
    )
    max_range_std_m: float = declare_setting(
        0.15, "The range deviation under which the final approach starts.", within=(0.01, 5)
    )
    timeout_s: float = declare_setting(
        120.0, "The time after which a request fails and the base is stopped.", within=(1, 3600)
    )


@dataclass(frozen=True)
class TranscriberSettings(Settings):
    whisper_model: str | None = declare_setting(
        None, "A Whisper model's hub name or directory. Default: that of `track`."
    )
    language: str | None = declare_setting(
        None, "The spoken language's code, such as `en`. Default: detected in each utterance."
    )
    max_backlog_s: float = declare_setting(
        60.0, "Seconds of waiting audio beyond which utterances are dropped.", within=(1, 3600)
    )


@dataclass(frozen=True)
class NeckSettings(Settings):
    neck_speed_deg_s: float = declare_setting(120.0, "The neck's top speed.", within=(1, 1000))
    speed: float = declare_setting(1.0, _SPEED_DESCRIPTION, within=(0.01, 100))
    mics: str | None = declare_setting(None, _MICS_DESCRIPTION)


@dataclass(frozen=True)
class SimulatedBaseSettings(Settings):
    caller_azimuth_deg: float = declare_setting(
        40.0, "The caller's direction from the base at the start.", within=(-360, 360)
    )
    caller_distance_m: float = declare_setting(
        3.0, "The caller's horizontal distance from the base at the start.", within=(0.5, 4.5)
    )
    speed: float = declare_setting(1.0, _SPEED_DESCRIPTION, within=(0.01, 100))
    mics: str | None = declare_setting(None, _MICS_DESCRIPTION)
