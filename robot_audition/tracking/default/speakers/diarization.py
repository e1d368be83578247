"""The final turns, from labelled segments."""

from collections import defaultdict
from collections.abc import Iterable

MAX_PAUSE_S = 0.68  # within a turn
MIN_SPEAKER_S = (
    0.28  # of speech in all, below which a discovered speaker is dropped as a false alarm
)

type LabeledInterval = tuple[float, float, float, int]  # start, end, seconds of speech, speaker id


def join_turns(
    segments: Iterable[LabeledInterval], seat_count: int
) -> list[tuple[int, float, float]]:
    """Return (speaker id, start, end) by start. One speaker's turns never overlap."""
    segments, totals_s = sorted(segments), defaultdict[int, float](float)
    for _, _, duration_s, label in segments:
        totals_s[label] += duration_s
    turns: list[tuple[int, float, float]] = []
    latest: dict[int, int] = {}
    for start, end, _, label in segments:
        if label in latest and start - turns[latest[label]][2] <= MAX_PAUSE_S:
            _, first_start, last_end = turns[latest[label]]
            turns[latest[label]] = label, first_start, max(last_end, end)
        elif label < seat_count or totals_s[label] >= MIN_SPEAKER_S:
            latest[label] = len(turns)
            turns.append((label, start, end))
    return turns
