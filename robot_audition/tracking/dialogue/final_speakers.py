"""The final speaker of speech that was labelled live."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import accumulate

from robot_audition.tracking.outputs import Meeting, Speaker

MIN_OVERLAP = 0.5  # fraction of the speech that a final speaker's turns must cover


class FinalSpeakers:
    def __init__(self, meeting: Meeting) -> None:
        self._meeting = meeting
        self._speakers = {each.speaker.id: each.speaker for each in meeting.places}
        self._speakers |= {turn.speaker.id: turn.speaker for turn in meeting.turns}
        self._starts = [turn.start for turn in meeting.turns]
        self._latest_ends = list(accumulate((turn.end for turn in meeting.turns), max))

    def find_speaker(self, live_speaker: Speaker, start: float, end: float) -> Speaker:
        """Return the live speaker after merges, unless the final turns name another one."""
        speaker_id, overlaps = live_speaker.id, defaultdict[int, float](float)
        while speaker_id in self._meeting.merged:
            speaker_id = self._meeting.merged[speaker_id]
        first, stop = bisect_right(self._latest_ends, start), bisect_left(self._starts, end)
        for turn in self._meeting.turns[first:stop]:
            overlaps[turn.speaker.id] += max(min(turn.end, end) - max(turn.start, start), 0)
        min_overlap_s = MIN_OVERLAP * (end - start)
        if overlaps[speaker_id] < min_overlap_s < max(overlaps.values()):
            speaker_id = max(overlaps, key=overlaps.__getitem__)
        return self._speakers.get(speaker_id, live_speaker)
