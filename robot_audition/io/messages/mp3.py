"""Distinguish MP3 from PCM, which audio_common sends in the same message type."""

import re

MIN_CONSECUTIVE_FRAMES = (
    3  # PCM holds one frame header by chance, but not three that lead to each other
)
DETECTION_BYTES = MIN_CONSECUTIVE_FRAMES * 1441 + 4  # the longest frame is 1,441 bytes
_LAYER_III = re.compile(rb"\xff(?=[\xe2\xe3\xf2\xf3\xfa\xfb].)", re.DOTALL)
_MPEG_1_KBIT_S = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_MPEG_2_KBIT_S = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_MPEG_1_RATES_HZ = (44_100, 48_000, 32_000)


def is_mp3(data: bytes) -> bool:
    """Whether the first bytes of a stream, which may start mid-frame, are MP3."""
    if re.match(rb"ID3[\x02-\x04]\x00", data):
        return True
    next_offsets = {}
    for match in _LAYER_III.finditer(data[: 2 * DETECTION_BYTES]):
        offset = match.start()
        version, flags = data[offset + 1] >> 3 & 3, data[offset + 2]
        bit_rate, rate, padding = flags >> 4, flags >> 2 & 3, flags >> 1 & 1
        if 0 < bit_rate < 15 and rate < 3:
            samples, table = (1152, _MPEG_1_KBIT_S) if version == 3 else (576, _MPEG_2_KBIT_S)
            rate_hz = _MPEG_1_RATES_HZ[rate] // {3: 1, 2: 2, 0: 4}[version]
            next_offsets[offset] = offset + samples * 125 * table[bit_rate - 1] // rate_hz + padding
    return any(next_offsets.get(second) in next_offsets for second in next_offsets.values())
