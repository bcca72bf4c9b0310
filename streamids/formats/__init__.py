"""Bytes to columns: one file per sensor or dataset."""
