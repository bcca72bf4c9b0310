"""Models that test and then train on chunks of records."""
