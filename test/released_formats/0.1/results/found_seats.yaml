# robot_audition seats, version 1. Room azimuth in degrees, positive to the left.
speaker1: 40.9
speaker2: -33.0
