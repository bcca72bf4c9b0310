"""The one error that users are meant to read."""


class StreamidsError(Exception):
    """A failure whose message names the cause and, where there is one, the remedy."""
