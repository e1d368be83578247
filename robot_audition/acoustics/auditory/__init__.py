"""The auditory front end of Christensen and Barker's systems: direction and pitch cues."""
