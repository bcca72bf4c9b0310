"""An alert as an ECS event or an OCSF Detection Finding, and back.

Both carry the native alert as JSON text in their field for the original event. As an object it
would clash in a search index, since a feature's value is sometimes a number and sometimes a name.
"""

from typing import Any

import orjson

from streamids.alerts.ecs import ecs_event
from streamids.alerts.ocsf import detection_finding
from streamids.alerts.settings import AlertFormat
from streamids.errors import StreamidsError


def shaped(alert: dict[str, Any], shape: AlertFormat) -> dict[str, Any]:
    if shape == "native":
        return alert
    build = ecs_event if shape == "ecs" else detection_finding
    return build(alert, orjson.dumps(alert).decode())


def native(message: Any) -> dict[str, Any]:
    """The alert in a decoded message of any shape."""
    try:
        if "ecs" in message:
            message = orjson.loads(message["event"]["original"])
        elif "class_uid" in message:
            message = orjson.loads(message["raw_data"])
        if isinstance(message["id"], str) and isinstance(message["samples"], list):
            # Alerts that earlier releases published lack these.
            return message | {name: empty for name, empty in _added_fields().items() if name not in message}
    except (KeyError, TypeError, orjson.JSONDecodeError):
        pass
    raise StreamidsError("the message is not a streamids alert")


def alert_id(message: dict[str, Any]) -> str:
    """The key of a message that `shaped` made."""
    if "ecs" in message:
        return message["event"]["id"]
    return message["finding_info"]["uid"] if "class_uid" in message else message["id"]


def _added_fields() -> dict[str, Any]:
    names = {"count": 0, "top": [], "others": []}
    unknown = dict.fromkeys(["site", "ended", "part_of", "technique", "finding", "peer"])
    return {**unknown, "topics": [], "names": names, "evidence": {}, "series": {}}
