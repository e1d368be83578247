"""The `robot-audition single-mic` subcommands."""
