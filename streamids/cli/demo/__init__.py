"""The parts of `streamids demo`."""
