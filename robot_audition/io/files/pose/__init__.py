"""Head motion logs: headings, timestamps and conversion to tracker inputs."""
