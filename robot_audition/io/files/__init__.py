"""Readers and writers of audio, CSV, RTTM and YAML files."""
