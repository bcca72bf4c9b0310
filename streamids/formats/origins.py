"""Which log a record came from. Zeek's reports of open connections differ from its conn log by name alone."""

import re
from typing import Any

# Where Zeek's packages and shippers put the name of a log, or of its file.
ORIGIN_KEYS = frozenset(
    {"_path", "@path", "@stream", "stream", "path", "file", "filename", "source", "sourcetype", "tag"}
    | {"dataset", "event.dataset", "log.file.path", "log_type", "_log_type", "type", "topic"}
)
INTERIM_LOG = "open_conn"

INTERIM_NAMES = r"open[_-]?conn|conn[_-]?long"
_INTERIM_NAME = re.compile(rf"(?<![a-z])(?:{INTERIM_NAMES})(?![_-]?[a-z])[^/\\]*$", re.I)


def is_interim(origin: Any) -> bool:
    """Whether a tag, path, file name or topic is that of Zeek's open_conn or conn_long log."""
    return type(origin) is str and bool(_INTERIM_NAME.search(origin[-255:]))
