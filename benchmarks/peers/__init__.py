"""Other people's detectors on the same streams and features. Their code runs in .venv-peers."""
