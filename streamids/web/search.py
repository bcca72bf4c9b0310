"""Search over alerts. Addresses, networks, ports and domains match whole, and words by their start."""

import re
from bisect import bisect_left
from collections.abc import Callable
from functools import lru_cache
from ipaddress import ip_address, ip_network
from typing import Any, NamedTuple

from streamids.alerts.fields import listed, split_service

_IPV4_MAPPED = 0xFFFF << 32
_DESCRIBING = ("id", "title", "summary", "kind", "status", "severity", "direction", "likely_class", "site")


class Index(NamedTuple):
    addresses: list[int]
    """Sorted, so that a network is a range."""
    ports: set[int]
    source_ports: set[int]
    domains: set[str]
    identifiers: set[str]
    text: str


Test = Callable[[Index], bool]


def index(alert: dict[str, Any]) -> Index:
    def sampled(*names: str) -> set[Any]:
        return {sample.get(name) for sample in alert["samples"] for name in names} - {None}

    ends = {*listed(alert["sources"]), *listed(alert["destinations"]), *sampled("src_ip", "dst_ip")}
    domains = {end for end in ends if _number(end) is None}.union(listed(alert["names"]))
    services, technique = listed(alert["services"]), alert["technique"] or {}
    ports = {port for _, port in map(split_service, services) if port is not None}
    ids = (alert["site"], technique.get("id"), *alert["topics"], *sampled("id", "sensor_id", "community_id"))
    words = (*map(alert.get, _DESCRIBING), *technique.values(), *domains, *services, *sampled("service"))
    return Index(
        sorted({number for end in ends if (number := _number(end)) is not None}),
        ports | sampled("dst_port"),
        sampled("src_port"),
        {domain.casefold() for domain in domains},
        {str(each).casefold() for each in (*ids, *services) if each},
        " ".join(filter(None, words)).casefold(),
    )


def parse(search: str) -> Test:
    """Every term must match."""
    search = re.sub(r"\bport[ :=]+(?=\d)", "", search.casefold().replace("[.]", "."))
    search = re.sub(r"\b[a-z]+://([^/?#\s]+)\S*", r"\1", search)
    tests = [(term, _test(term)) for word in search.split() if (term := word.strip(",;\"'()"))]
    return lambda found: all(term in found.identifiers or test(found) for term, test in tests)


def _test(term: str) -> Test:
    if ports := re.fullmatch(r":?(\d{1,5})(?:-(\d{1,5}))?", term):
        low, high = int(ports[1]), int(ports[2] or ports[1])
        return lambda found: any(low <= port <= high for port in found.ports)
    if service := re.fullmatch(r"(\d+)/([a-z]+)|([a-z]+)/(\d+)", term):
        return lambda found: f"{service[2]}/{service[1]}" in found.identifiers
    if endpoint := re.fullmatch(r"(\[.+\]|[^:]+\.[^:]+):(\d{1,5})", term):
        host, port = _test(endpoint[1]), int(endpoint[2])
        return lambda found: host(found) and port in found.ports | found.source_ports
    if span := _network(term.strip("[]")):
        return lambda found: (
            bisect_left(found.addresses, span.start) < bisect_left(found.addresses, span.stop)
        )
    if "." in (domain := term.strip("*.")):
        return lambda found: any(f".{name}".endswith(f".{domain}") for name in found.domains)
    word = re.compile(rf"(?<!\w){re.escape(term)}")
    return lambda found: bool(word.search(found.text))


def _network(term: str) -> range | None:
    """`10.0.1.` and `10.0.1.*` stand for 10.0.1.0/24."""
    if opening := re.fullmatch(r"(\d+(?:\.\d+){0,2})(?:\.\*?)*", term):
        octets = opening[1].count(".") + 1
        term = f"{opening[1]}{'.0' * (4 - octets)}/{8 * octets}"
    try:
        network = ip_network(term.rstrip("."), strict=False)
    except ValueError:
        return None
    first = int(network.network_address) | _IPV4_MAPPED * (network.version == 4)
    return range(first, first + network.num_addresses)


@lru_cache(maxsize=1 << 16)
def _number(text: str) -> int | None:
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return int(address) | _IPV4_MAPPED * (address.version == 4)
