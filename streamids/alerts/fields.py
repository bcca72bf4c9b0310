"""Values for the fields of published alerts. A typed field holds a value of its type, or is left out."""

from collections.abc import Sequence
from ipaddress import ip_address
from typing import Any

PORTED_PROTOCOLS = ("tcp", "udp", "sctp")
MAX_TEXT = 120


def address(text: str | None) -> str | None:
    """A user's table may hold host names or AS numbers where addresses belong."""
    try:
        return str(ip_address(text or ""))
    except ValueError:
        return None


def listed(listing: dict[str, Any]) -> list[str]:
    return [entry["value"] for entry in listing["top"]] + listing.get("others", [])


def addresses(alert: dict[str, Any], ends: Sequence[str] = ("sources", "destinations")) -> list[str]:
    found = (address(entry["value"]) for end in ends for entry in alert[end]["top"])
    return list(dict.fromkeys(filter(None, found)))


def sole_endpoints(alert: dict[str, Any]) -> tuple[str | None, str | None, str | None, int | None]:
    """Source, destination, protocol and port, each only if all of the alert's flows share it."""
    source, destination, service = (
        alert[name]["top"][0]["value"] if alert[name]["count"] == 1 else None
        for name in ("sources", "destinations", "services")
    )
    protocol, port = split_service(service) if service and alert["layout"] == "flow" else (None, None)
    return address(source), address(destination), protocol, port


def split_service(service: str) -> tuple[str | None, int | None]:
    """The protocol and port of `tcp/443`, `icmp` or `443`."""
    protocol, _, port = service.rpartition("/")
    return (protocol or None, int(port)) if port.isdecimal() else (service, None)


def domains(alert: dict[str, Any]) -> list[str]:
    return [entry["value"] for entry in alert["names"]["top"]]


def without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    inner = {name: without_nulls(each) if isinstance(each, dict) else each for name, each in fields.items()}
    return {name: value for name, value in inner.items() if value not in (None, {}, [])}
