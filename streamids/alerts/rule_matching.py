"""Allow rules against published alerts. The alert stage, `allow add` and the console share this."""

from collections.abc import Iterable
from ipaddress import ip_address
from typing import Any

from streamids.alerts.fields import address, listed, sole_endpoints, split_service
from streamids.alerts.rules import AllowRule, Network
from streamids.errors import StreamidsError
from streamids.formats.records import FLOW

Message = dict[str, Any]


def would_silence(rule: AllowRule, alerts: Iterable[Message]) -> list[Message]:
    """Those that still stand, and that the rule covers whole."""
    return [alert for alert in alerts if not alert["ended"] and covers(rule, alert)]


def covers(rule: AllowRule, alert: Message) -> bool:
    """Whether every host, service and name that the alert lists meets the rule."""
    return (
        alert["layout"] == FLOW.name
        and rule.site in (None, alert["site"])
        and rule.kind in (None, alert["kind"])
        and _in_time(rule, alert["last_time"])
        and _covers_services(rule, listed(alert["services"]))
        and _covers_names(rule, _peer_names(alert))
        and _covers_hosts(rule, alert)
    )


def proposed_rule(alert: Message, reason: str | None = None) -> AllowRule:
    """A narrow rule that covers the alert, and the same behaviour when it recurs."""
    source, destination, protocol, port = sole_endpoints(alert)
    domain = alert["peer"] if _peer_names(alert) else None
    if domain:
        destination = None  # A domain's addresses change, and a proxy's stands for every domain.
    if not (source or destination or domain):
        raise StreamidsError(f"{alert['id']} is not about one host or domain, so give the rule's conditions")
    return AllowRule.of(
        network=source or destination,
        side="source" if source else "destination" if destination else "either",
        peer=source and destination,
        domain=domain,
        port=port,
        protocol=protocol,
        site=alert["site"],
        kind=alert["kind"] if alert["finding"] else None,
        reason=reason,
    )


def _in_time(rule: AllowRule, last_time: float | None) -> bool:
    return rule.expires is None or (last_time is not None and last_time < rule.expires.timestamp())


def _covers_services(rule: AllowRule, services: list[str]) -> bool:
    ports = rule.ports
    return all(
        rule.protocol in (None, protocol) and (ports is None or (port is not None and port in ports))
        for protocol, port in [split_service(service) for service in services] or [(None, None)]
    )


def _peer_names(alert: Message) -> list[str]:
    """None where the peer is known by its address: a name that it merely claims must not excuse it."""
    peer = alert["peer"]
    return [] if address(peer) else listed(alert["names"]) or [peer] * bool(peer)


def _covers_names(rule: AllowRule, names: list[str]) -> bool:
    if rule.domain is None:
        return True
    return bool(names) and all(f".{name}".endswith(f".{rule.domain}") for name in names)


def _covers_hosts(rule: AllowRule, alert: Message) -> bool:
    return any(
        _holds(sources, alert["sources"]) and _holds(destinations, alert["destinations"])
        for sources, destinations in rule.orientations
    )


def _holds(network: Network | None, listing: Message) -> bool:
    if network is None:
        return True
    hosts = listed(listing)
    return bool(hosts) and all(address(host) and ip_address(host) in network for host in hosts)
