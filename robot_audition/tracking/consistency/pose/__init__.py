"""The tests that compare the onsets with the head's pose."""
