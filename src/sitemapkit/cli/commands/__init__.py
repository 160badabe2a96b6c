"""Each module here defines one click command, named `command`."""
