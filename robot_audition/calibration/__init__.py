"""Estimate a rig's wiring, clock offset and ITDs from a recording of one talker."""
