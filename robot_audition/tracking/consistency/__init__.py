"""The check of the audio against the pose, the microphone geometry and the seats."""
