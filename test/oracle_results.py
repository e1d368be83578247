"""Error-free tracker results for a simulated meeting, for tests of the code that consumes them."""

from dataclasses import replace

import numpy as np

from robot_audition.geometry import wrap_angle
from robot_audition.report.meeting import MeetingReport
from robot_audition.tracking.outputs import (
    Meeting,
    Place,
    SoundEvent,
    Speaker,
    States,
    Turn,
    Update,
)


def create_oracle_states(truth, time, start=0.0):
    speakers = tuple(Speaker(*pair) for pair in enumerate(truth.names))
    azimuth = np.column_stack([truth.azimuth(name, time) for name in truth.names])
    speaking = truth.speaking(time)
    offset = wrap_angle(azimuth[..., None] - np.linspace(-np.pi, np.pi, 72, endpoint=False))
    evidence = (np.exp(-((offset / 0.15) ** 2)) * speaking[..., None]).max(axis=1)
    std, ambiguous = np.full(azimuth.shape, 0.03), np.zeros(azimuth.shape, bool)
    yaw, active = truth.yaw(time), truth.active(time)
    states = States(
        speakers, start + time, yaw, active, azimuth, std, 1.0 * speaking, ambiguous, evidence
    )
    if not truth.scene.head_position_m:
        return states
    range_m = np.column_stack([truth.get_range_m(name, time) for name in truth.names])
    return replace(
        states,
        head_position=truth.get_head_position_m(time),
        elevation=np.column_stack([truth.get_elevation(name, time) for name in truth.names]),
        range=range_m,
        range_std=0.05 * range_m,
    )


def create_oracle_meeting(truth, start=0.0):
    speakers = {name: Speaker(index, name) for index, name in enumerate(truth.names)}
    finals = [Place(speakers[name], azimuth, 0.03) for name, azimuth in truth.seats.items()]
    if truth.scene.head_position_m:
        end = np.array([truth.scene.duration_s])
        finals = [
            replace(final, position=tuple(truth.get_room_position_m(final.speaker.name, end)[0]))
            for final in finals
        ]
    turns = [Turn(speakers[name], start + a, start + b) for name, a, b in truth.turns]
    sounds = [
        SoundEvent(start + sound.start, start + sound.end, np.radians(sound.azimuth_deg), 0, -30)
        for sound in truth.scene.sounds
    ]
    return Meeting(finals, turns, sound_events=sounds)


def write_oracle_report(
    simulated, path, *, title="Test", audio=True, step=100, start=0.0, edit_states=None, **page
):
    """`step` is the frames in each update, and `edit_states` maps each update's States.

    Other keywords go to `MeetingReport.write`.
    """
    time = np.arange(round(simulated.scene.duration_s * 100)) / 100
    with MeetingReport(title, audio) as report:
        for item in simulated.inputs(start=start) if audio else ():
            report.add_input(item)
        for first in range(0, len(time), step):
            states = create_oracle_states(simulated.truth, time[first : first + step], start)
            report.add_update(Update([edit_states(states) if edit_states else states]))
        report.write(
            path, page.pop("meeting", create_oracle_meeting(simulated.truth, start)), **page
        )
    return path
