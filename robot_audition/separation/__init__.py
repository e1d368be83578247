"""Separation of the tracked speakers into one audio signal each, and into utterances."""
