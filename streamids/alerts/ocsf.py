"""An alert as a Detection Finding of the Open Cybersecurity Schema Framework."""

from importlib.metadata import version
from typing import Any

from streamids.alerts.fields import PORTED_PROTOCOLS, address, addresses, domains, without_nulls

OCSF_VERSION = "1.3.0"
_PRODUCT = {"name": "streamids", "vendor_name": "streamids", "version": version("streamids")}
_FINDINGS, _DETECTION_FINDING = 2, 2004
_ACTIVITY = {"Create": 1, "Update": 2, "Close": 3}
_SEVERITY = {"low": 2, "medium": 3, "high": 4, "critical": 5}
_DIRECTION = {"inbound": 1, "outbound": 2, "internal": 3}
_BEHAVIOURAL, _LEARNING = 2, 4
_HOSTNAME, _IP_ADDRESS = 1, 2
# The status is the analyst's to change: an alert that has gone quiet is not thereby resolved.
_NEW = 1


def detection_finding(alert: dict[str, Any], original: str) -> dict[str, Any]:
    activity = "Close" if alert["status"] == "closed" else "Update" if alert["revision"] > 1 else "Create"
    first, last, updated = (_milliseconds(alert[name]) for name in ("first_time", "last_time", "updated"))
    technique, evidences = alert["technique"], _evidences(alert)
    return without_nulls(
        {
            "category_uid": _FINDINGS,
            "class_uid": _DETECTION_FINDING,
            "activity_id": _ACTIVITY[activity],
            "activity_name": activity,
            "type_uid": _DETECTION_FINDING * 100 + _ACTIVITY[activity],
            "severity_id": _SEVERITY[alert["severity"]],
            "severity": alert["severity"].title(),
            "status_id": _NEW,
            "risk_score": alert["risk"],
            "time": updated if last is None else last,
            "start_time": first,
            "end_time": last,
            "count": min(alert["flows"], 2**31 - 1),
            "message": alert["summary"],
            "metadata": {
                "version": OCSF_VERSION,
                "product": _PRODUCT,
                "uid": f"{alert['id']}.{alert['revision']}",
                "sequence": alert["revision"],
                "labels": alert["site"] and [f"site:{alert['site']}"],
            },
            "finding_info": {
                "uid": alert["id"],
                "title": alert["title"],
                "desc": alert["summary"],
                "types": [name for name in (alert["kind"], alert["likely_class"]) if name],
                "first_seen_time": first,
                "last_seen_time": last,
                "modified_time": updated,
                "analytic": {
                    "name": "streamids",
                    "type_id": _BEHAVIOURAL if alert["evidence"] else _LEARNING,
                },
                "attacks": technique and [{"technique": {"uid": technique["id"], "name": technique["name"]}}],
                "data_sources": alert["topics"],
            },
            "evidences": evidences,
            "observables": _observables(evidences),
            "raw_data": original,
        }
    )


def _evidences(alert: dict[str, Any]) -> list[dict[str, Any]]:
    """The samples, then the commonest addresses that no sample shows, then the names."""
    evidences = [_evidence(sample, alert["direction"]) for sample in alert["samples"]]
    for listing, end in (("sources", "src_endpoint"), ("destinations", "dst_endpoint")):
        shown = {evidence.get(end, {}).get("ip") for evidence in evidences}
        evidences += [{end: {"ip": ip}} for ip in addresses(alert, [listing]) if ip not in shown]
    return evidences + [{"dst_endpoint": {"hostname": name}} for name in domains(alert)]


def _observables(evidences: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """An observable's name is the path of the attribute that holds its value."""
    found = dict.fromkeys(
        (f"evidences.{end}.{attribute}", type_id, value)
        for end in ("src_endpoint", "dst_endpoint")
        for attribute, type_id in (("ip", _IP_ADDRESS), ("hostname", _HOSTNAME))
        for evidence in evidences
        if (value := evidence.get(end, {}).get(attribute))
    )
    return [{"name": name, "type_id": type_id, "value": value} for name, type_id, value in found]


def _evidence(sample: dict[str, Any], direction: str | None) -> dict[str, Any]:
    def endpoint(end: str) -> dict[str, Any] | None:
        ip = address(sample[f"{end}_ip"])
        port = sample[f"{end}_port"] if sample["protocol"] in PORTED_PROTOCOLS else None
        return {"ip": ip, "port": port} if ip else None

    return without_nulls(
        {
            "src_endpoint": endpoint("src"),
            "dst_endpoint": endpoint("dst"),
            "connection_info": {
                "uid": sample["sensor_id"],
                "protocol_name": sample["protocol"],
                "direction_id": _DIRECTION.get(direction or "", 0),
            },
            "data": {name: sample[name] for name in ("id", "community_id", "score")},
        }
    )


def _milliseconds(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds * 1000)
