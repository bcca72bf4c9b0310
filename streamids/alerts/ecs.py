"""An alert as an event of the Elastic Common Schema."""

from datetime import UTC, datetime
from typing import Any

from streamids.alerts.fields import addresses, domains, sole_endpoints, without_nulls

ECS_VERSION = "9.4.0"
# The numbers that Elastic Security gives its own four levels.
_SEVERITY = {"low": 21, "medium": 47, "high": 73, "critical": 99}


def ecs_event(alert: dict[str, Any], original: str) -> dict[str, Any]:
    source, destination, protocol, port = sole_endpoints(alert)
    first, last = alert["first_time"], alert["last_time"]
    names, technique = domains(alert), alert["technique"]
    return without_nulls(
        {
            "@timestamp": _iso(alert["updated"] if last is None else last),
            "ecs": {"version": ECS_VERSION},
            "message": alert["summary"],
            "event": {
                "id": alert["id"],
                "sequence": alert["revision"],
                "kind": "alert",
                "category": ["intrusion_detection", "network"],
                "type": ["info"],
                "action": alert["kind"],
                "module": "streamids",
                "dataset": "streamids.alerts",
                "created": _iso(alert["updated"]),
                "start": _iso(first),
                "end": _iso(last),
                "severity": _SEVERITY[alert["severity"]],
                "risk_score": float(alert["risk"]),
                "reason": alert["title"],
                "original": original,
            },
            "observer": {"product": "streamids", "type": "ids"},
            "rule": {"name": alert["kind"], "category": alert["likely_class"]},
            "source": {"ip": source, "bytes": alert["src_bytes"]},
            "destination": {
                "ip": destination,
                "port": port,
                "bytes": alert["dst_bytes"],
                "domain": names[0] if alert["names"]["count"] == 1 else None,
            },
            "network": {
                "transport": protocol,
                "direction": alert["direction"],
                "community_id": next((sample["community_id"] for sample in alert["samples"]), None),
                "name": alert["site"],
            },
            "related": {"ip": addresses(alert), "hosts": names},
            "threat": technique
            and {
                "framework": "MITRE ATT&CK",
                "technique": {"id": [technique["id"]], "name": [technique["name"]]},
            },
            "streamids": {
                name: alert[name] for name in ("status", "severity", "flows", "topics", "evidence")
            },
        }
    )


def _iso(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
