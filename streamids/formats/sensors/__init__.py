"""One file per sensor or dataset. Each is listed in registry.py."""
