"""Anomalous flows, grouped and explained."""
