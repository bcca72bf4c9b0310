"""Runs over files, with no broker: scans, evaluations and comparisons."""
