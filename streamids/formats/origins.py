"""Which log a record came from. Zeek's reports of open connections differ from its conn log by name alone."""

import re
from typing import Any

# Where Zeek's packages and shippers put the name of a log, or of its file.
ORIGIN_KEYS = frozenset(
    {"_path", "@path", "@stream", "stream", "path", "file", "filename", "source", "sourcetype", "tag"}
    | {"dataset", "event.dataset", "log.file.path", "log_type", "_log_type", "type", "topic"}
)
INTERIM_LOG = "open_conn"

_INTERIM = r"open[_-]?conn|conn[_-]?long"
_INTERIM_NAME = re.compile(rf"(?<![a-z])(?:{_INTERIM})(?![_-]?[a-z])[^/\\]*$", re.I)
_COMPANION_NAME = re.compile(rf"(?<![a-z])(?:dns|ssl|http|quic|{_INTERIM})(?=\.|[_-]\d)")


def is_interim(origin: Any) -> bool:
    """Whether a tag, path, file name or topic is that of Zeek's open_conn or conn_long log."""
    return type(origin) is str and bool(_INTERIM_NAME.search(origin[-255:]))


def reading_order(parts: tuple[str, ...]) -> tuple[tuple[str, ...], bool, str]:
    """Name order, but a period's names and interim reports come just before its conn log."""
    as_conn = _COMPANION_NAME.sub("conn", parts[-1])
    return (*parts[:-1], as_conn), as_conn == parts[-1], parts[-1]
