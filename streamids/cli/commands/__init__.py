"""One module per command, each exposing it as `command`."""
