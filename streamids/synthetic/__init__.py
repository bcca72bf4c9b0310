"""Seeded synthetic traffic: an office network, and attacks to put into it or into a real capture."""
