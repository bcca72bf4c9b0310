"""How large a message may be. docs/formats.md lists every limit."""

MAX_MESSAGE_BYTES = 1 << 20
"""For one record."""
MAX_BATCH_BYTES = 16 << 20
"""For a message that holds many, once decompressed."""
MAX_RECORDS = 100_000
MAX_ENVELOPES = 3
