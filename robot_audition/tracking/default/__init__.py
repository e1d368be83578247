"""The default tracking method."""
