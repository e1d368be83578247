"""Files and messages of the single-microphone method."""
