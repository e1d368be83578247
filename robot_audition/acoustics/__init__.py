"""Sound in; for each 10 ms frame, evidence over head-relative direction out."""
