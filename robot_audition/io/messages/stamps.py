"""Seconds to and from the time fields of ROS messages."""

from typing import Any


def to_stamp(time: float) -> dict[str, int]:
    """The fields of a `Time` or a `Duration`."""
    sec = int(time // 1)
    carry, nanosec = divmod(round((time - sec) * 1e9), 10**9)
    return {"sec": sec + carry, "nanosec": nanosec}


def create_header(time: float, frame: str = "") -> dict[str, Any]:
    return {"stamp": to_stamp(time), "frame_id": frame}


def to_seconds(time: Any) -> float:
    return time.sec + time.nanosec * 1e-9
