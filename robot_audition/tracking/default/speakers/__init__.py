"""Association of speech segments with speakers, by position, motion and voice."""
