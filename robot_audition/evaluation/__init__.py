"""Metrics that compare results with the ground truth."""
