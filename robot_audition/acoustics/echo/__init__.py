"""Acoustic echo cancellation (AEC) of the robot's own playback."""
