"""BIRCH centres with support vector machines on top."""
