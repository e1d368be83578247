"""Time alignment, buffering, validation and diagnostics of the input streams."""
