"""Columns to a matrix: categories, flow features and host context."""
