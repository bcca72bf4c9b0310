"""Feedback: from a label on the `labels` topic to labelled examples on the control topic."""
