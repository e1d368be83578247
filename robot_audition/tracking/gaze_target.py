"""Select the gaze target, with more hysteresis than the main talker of each frame."""

import math
from dataclasses import dataclass

from robot_audition.geometry import wrap_angle
from robot_audition.settings.outputs import OutputSettings
from robot_audition.tracking.frame_state import FrameState, replace_nan, to_cartesian
from robot_audition.tracking.method import FRAME_S

MAX_PAUSE_S = 0.3  # a shorter gap between words counts as speech once the speech resumes
CONFIRMATION_S = 0.3  # of speech before the tracker lists a new speaker
SPEECH_RANGE_DB = 15.0  # further below the speaker's mean level is reverberation, not speech
LEVEL_WINDOW_FRAMES = 400  # of the mean level; a louder talker's leakage raises it only slowly
LOUDER_MARGIN_DB = 5.0  # a talker this much louder than the target does not wait for its silence,
LOUDER_SPEECH_FRACTION = 0.75  # and needs only this part of `look_after_s`
SAME_SOURCE_ANGLE = math.radians(15)  # within which a new id continues one that just vanished
HOLD_S = 3.0  # silence before the gaze moves to a talker who faces away, or to a sound


@dataclass(slots=True)
class _SpeechActivity:
    """One speaker's recent speech."""

    speech_s: float = 0.0  # rises during speech up to `look_after_s`, and falls in silence
    silence_s: float = math.inf  # since the last frame of speech
    mean_power: float = 0.0
    level_count: int = 0  # frames in `mean_power`
    is_facing: bool = True  # also while it is unknown
    azimuth: float = math.nan

    def add_frame(self, is_speaking: bool, level_db: float, max_speech_s: float) -> None:
        # The speaking probability has a hangover, so the level decides where the speech ends.
        power = 0.0 if math.isnan(level_db) else 10 ** (level_db / 10)
        if is_speaking and power:
            self.level_count = min(self.level_count + 1, LEVEL_WINDOW_FRAMES)
            self.mean_power += (power - self.mean_power) / self.level_count
        if is_speaking and power >= self.mean_power * 10 ** (-SPEECH_RANGE_DB / 10):
            pause_s = self.silence_s if self.silence_s <= MAX_PAUSE_S else 0.0
            self.speech_s = min(self.speech_s + pause_s + FRAME_S, max_speech_s)
            self.silence_s = 0.0
        else:
            self.silence_s += FRAME_S
            if self.silence_s > MAX_PAUSE_S:
                self.speech_s = max(self.speech_s - FRAME_S, 0.0)


class GazeTargetSelector:
    """Follows a speaker who has talked for `look_after_s`, once the target has been silent as long.

    A clearly louder talker does not wait for that silence. The direction changes only in steps
    larger than `look_deadband_deg`.
    """

    def __init__(self, settings: OutputSettings) -> None:
        self.target_id: int | None = None
        self.azimuth: float | None = None  # radians in the room; None before the first target
        self.elevation = 0.0
        self.range_m = settings.distance_m
        self._settings = settings
        self._deadband_chord = 2 * math.sin(math.radians(settings.look_deadband_deg) / 2)
        self._direction = (math.inf, 0.0, 0.0)  # unit vector of `azimuth` and `elevation`
        self._activities: dict[int, _SpeechActivity] = {}  # by speaker id
        self._sound_s = 0.0  # duration of the current non-speech sound

    def step(self, frame: FrameState) -> None:
        self._update_activities(frame)
        self._select_speaker()
        if self._settings.look_at_sounds:
            self._select_sound(frame)
        for index, speaker in enumerate(frame.speakers):
            if speaker.id == self.target_id:
                azimuth = frame.azimuth[index]
                # The estimate may flip between front and back. The rotation will resolve it.
                if frame.ambiguous[index] and math.cos(azimuth - frame.head_yaw) < 0:
                    azimuth = wrap_angle(2 * frame.head_yaw + math.pi - azimuth)
                self._set_point(azimuth, frame.elevation[index], frame.range[index])

    def merge_speakers(self, old_id: int, new_id: int) -> None:
        if self.target_id == old_id:
            self.target_id = new_id

    def _update_activities(self, frame: FrameState) -> None:
        previous, self._activities = self._activities, {}
        for index, speaker in enumerate(frame.speakers):
            is_speaking = frame.speaking[index] > 0.5
            activity = (
                previous.get(speaker.id)
                or self._transfer_activity(previous, frame, index)
                or _SpeechActivity(CONFIRMATION_S * is_speaking)
            )
            activity.azimuth = frame.azimuth[index]
            activity.add_frame(is_speaking, frame.level_db[index], self._settings.look_after_s)
            if self._settings.look_prefers_facing:
                activity.is_facing = not frame.facing[index] < 0.5
            self._activities[speaker.id] = activity
        if self.target_id not in self._activities:
            self.target_id = None

    def _transfer_activity(
        self, previous: dict[int, _SpeechActivity], frame: FrameState, index: int
    ) -> _SpeechActivity | None:
        """The activity of a removed id that the new speaker at `index` replaces, if any."""
        for old_id in previous.keys() - {speaker.id for speaker in frame.speakers}:
            if abs(wrap_angle(previous[old_id].azimuth - frame.azimuth[index])) < SAME_SOURCE_ANGLE:
                self.merge_speakers(old_id, frame.speakers[index].id)
                return previous.pop(old_id)
        return None

    def _select_speaker(self) -> None:
        target = None if self.target_id is None else self._activities[self.target_id]
        candidates = [
            (activity.is_facing, activity.mean_power, speaker_id)
            for speaker_id, activity in self._activities.items()
            if activity.speech_s and activity is not target and self._can_replace(activity, target)
        ]
        if candidates:
            *_, self.target_id = max(candidates)

    def _can_replace(self, candidate: _SpeechActivity, target: _SpeechActivity | None) -> bool:
        min_speech_s = min_silence_s = self._settings.look_after_s
        if target is None:
            return candidate.speech_s >= min_speech_s
        if candidate.is_facing != target.is_facing:
            min_silence_s = 0.0 if candidate.is_facing else HOLD_S
        elif candidate.mean_power > target.mean_power * 10 ** (LOUDER_MARGIN_DB / 10):
            min_speech_s, min_silence_s = LOUDER_SPEECH_FRACTION * min_speech_s, 0.0
        return candidate.speech_s >= min_speech_s and target.silence_s >= min_silence_s

    def _select_sound(self, frame: FrameState) -> None:
        sounds = zip(frame.sound_level_db, frame.sound_azimuth, frame.sound_elevation, strict=True)
        loudest = max((sound for sound in sounds if not math.isnan(sound[1])), default=None)
        self._sound_s = self._sound_s + FRAME_S if loudest else 0.0
        is_quiet = all(each.silence_s >= HOLD_S for each in self._activities.values())
        if loudest and is_quiet and self._sound_s >= self._settings.look_after_s:
            self.target_id = None
            self._set_point(loudest[1], loudest[2], math.nan)

    def _set_point(self, azimuth: float, elevation: float, range_m: float) -> None:
        self.range_m = replace_nan(range_m, self._settings.distance_m)
        direction = to_cartesian(azimuth, elevation, 1.0)
        if math.dist(direction, self._direction) > self._deadband_chord:
            self._direction = direction
            self.azimuth, self.elevation = azimuth, replace_nan(elevation, 0.0)
