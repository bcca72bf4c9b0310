"""The log, as text or as one JSON object a line."""

import logging
import sys
from datetime import UTC, datetime

import orjson

from streamids.worker.monitoring.settings import LogSettings


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return orjson.dumps(
            {
                "time": datetime.fromtimestamp(record.created, UTC),
                "level": record.levelname.lower(),
                "logger": record.name,
                "message": super().format(record).encode(errors="replace").decode(),
            }
        ).decode()


def start_log(settings: LogSettings) -> None:
    handler = logging.StreamHandler()
    as_json = settings.log_format == "json"
    handler.setFormatter(
        _JsonLines() if as_json else logging.Formatter("%(asctime)s %(levelname)s %(message)s")
    )
    handler.setLevel(settings.log_level.upper())
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    log = logging.getLogger("streamids")
    log.setLevel(settings.log_level.upper())
    sys.excepthook = lambda *failure: log.critical("streamids failed", exc_info=failure)
