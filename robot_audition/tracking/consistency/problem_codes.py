"""The problem codes of the consistency check, by severity."""

# The input is inconsistent and no correction is known: a file is rejected, and a node discards
# the input that it cannot trust.
ERROR_CODES = frozenset(
    {
        "dead_channel",
        "noisy_channel",
        "duplicate_channel",
        "lossy_audio",
        "wrong_geometry",
        "channel_order",
        "wrong_way",
        "wrong_axis",
        "wrong_motion",
        "mirrored_seats",
    }
)
