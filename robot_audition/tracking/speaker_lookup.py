"""Resolve the `speaker` field of a service request."""

from collections.abc import Mapping

from robot_audition.errors import InputError

MAX_SILENCE_S = 10.0  # time for a recogniser to report the words that led to the request


def find_speaker(
    query: str, names: Mapping[str, str], last_talker: str | None, silence_s: float
) -> str:
    """The voice id that `query` selects among `names`, which maps voice ids to names.

    An empty `query` selects the voice id `last_talker`, who has been silent for `silence_s`.
    """
    if not query:
        if last_talker is None or last_talker not in names or silence_s > MAX_SILENCE_S:
            raise InputError(
                f"Nobody has spoken in the last {MAX_SILENCE_S:g} s: ask the person to speak, "
                "or set `speaker` to a voice id or a name"
            )
        return last_talker
    if query in names:
        return query
    for voice_id, name in names.items():
        if name == query:
            return voice_id
    tracked = ", ".join(f"{voice_id} ({name})" for voice_id, name in names.items())
    raise InputError(f"speaker={query[:80]!r} is not tracked: the speakers are {tracked or 'none'}")
