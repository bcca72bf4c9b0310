"""The default detector: useful with no labels, better with a few."""
