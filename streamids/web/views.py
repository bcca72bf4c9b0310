"""What each of the page's views is drawn from."""

import math
import time
from collections.abc import Mapping

from streamids.alerts.figures import evidence_rows, figures
from streamids.errors import StreamidsError
from streamids.kafka.topics import ACTIVITY
from streamids.web.charts import drawn
from streamids.web.hosts import host_reports, read_subject, traffic_figures
from streamids.web.picture import Message, Picture
from streamids.web.warm_up import warm_up_digest

Query = Mapping[str, str]

_LONGEST_SEARCH = 1000
_HOST_ROWS = 200


def alerts(picture: Picture, query: Query) -> Message:
    search = query.get("search", "")
    if len(search) > _LONGEST_SEARCH:
        raise StreamidsError(f"a search may have {_LONGEST_SEARCH:,} characters")
    return picture.queue.listing(search, query.get("severity", ""), query.get("state", ""))


def alert(picture: Picture, query: Query) -> Message | None:
    if not (found := picture.queue.alert(query["id"])):
        return None
    return found | {"figures": [each._asdict() for each in figures(found)], "measures": evidence_rows(found)}


def requests(picture: Picture, _query: Query) -> list[Message]:
    return picture.labels.asked()


def hosts(picture: Picture, _query: Query) -> list[Message]:
    return picture.queue.hosts()


def host(picture: Picture, query: Query) -> Message:
    """It takes the lock itself, and only briefly."""
    is_loading, subject = ACTIVITY in picture.loading, read_subject(query.get("address", ""))
    reports = host_reports(picture, subject, query.get("site") or None, _HOST_ROWS)
    for report in reports:
        report["figures"] = [each._asdict() for each in traffic_figures(report["traffic"])]
    return {"sites": reports, "loading": is_loading}


def health(picture: Picture, query: Query) -> Message:
    series = picture.health.charts(_seconds(query), time.time())
    return {
        "charts": series,
        "figures": drawn(series),
        "partitions": picture.health.partitions(),
        "warm_up": warm_up_digest(picture.health.newest().values()),
    }


def _seconds(query: Query) -> float:
    try:
        seconds = float(query.get("seconds", 3600))
    except ValueError:
        seconds = math.nan
    if not seconds > 0:
        raise StreamidsError("seconds must be a positive number")
    return seconds
