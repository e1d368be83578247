"""Tracking runs over one or many recordings, and their output files."""
