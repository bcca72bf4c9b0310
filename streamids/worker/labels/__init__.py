"""Feedback: from a label on the `labels` topic to lessons on the control topic."""
