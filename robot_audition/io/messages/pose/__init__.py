"""The parts of the head pose decoder."""
