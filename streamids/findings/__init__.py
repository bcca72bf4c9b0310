"""Attacks that show in what a host does over hours. Each is one function over a profile."""
