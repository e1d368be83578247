"""What a dialogue needs from the tracker: echo cancellation, interruptions, transcripts."""
