"""One ordered stream through formats, features, a detector, metrics and alerts."""
