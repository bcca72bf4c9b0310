"""Tells people of alerts, and when detection has stopped."""
