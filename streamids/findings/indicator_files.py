"""Reads `--indicators`: plain lists, and Zeek's intel format (https://docs.zeek.org/en/master/frameworks/intel.html)."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path

from yarl import URL

from streamids.errors import StreamidsError
from streamids.profiles.domains import DOMAIN, popular_domains, registrable

log = logging.getLogger(__name__)

LARGEST_FILE = 256 * 2**20
_REPORTED_LINES = 20
# Zeek's other types, such as file hashes, name nothing that a flow shows.
_INTEL_TYPES = {"intel::addr", "intel::subnet", "intel::domain", "intel::url"}
# A hosts file gives one of these before each blocked name.
_SINKS = {"0.0.0.0", "127.0.0.1", "::", "::1"}
# Reports write `example[.]com` and `hxxp://`, so that nobody follows them by mistake.
_DEFANGED = re.compile(r"[\[(]([.:])[\])]")

Network = IPv4Network | IPv6Network


@dataclass(frozen=True)
class Indicators:
    """Each with the name of its source."""

    networks: dict[Network, str] = field(default_factory=dict)
    domains: dict[str, str] = field(default_factory=dict)

    @cached_property
    def by_size(self) -> list[tuple[tuple[int, int], dict[int, tuple[str, str]]]]:
        """By IP version and host bits, the narrowest first: each network's text and source, under its
        prefix."""
        sizes: dict[tuple[int, int], dict[int, tuple[str, str]]] = {}
        for network, source in self.networks.items():
            bits = network.max_prefixlen - network.prefixlen
            text = str(network if bits else network.network_address)
            sizes.setdefault((network.version, bits), {})[int(network.network_address) >> bits] = text, source
        return sorted(sizes.items())


class IndicatorFiles:
    def __init__(self, paths: Sequence[Path]) -> None:
        self._versions: dict[Path, object] = {path: _version(path) for path in paths}
        self._read = {path: read_indicators(path) for path in paths}

    @property
    def current(self) -> list[Indicators]:
        return list(self._read.values())

    def have_changed(self) -> bool:
        return any(_version(path) != version for path, version in self._versions.items())

    def refresh(self) -> None:
        """A file that cannot be read again keeps the indicators that it had."""
        for path, known in self._versions.items():
            if (version := _version(path)) != known:
                self._versions[path] = version
                try:
                    self._read[path] = read_indicators(path)
                except StreamidsError as error:
                    log.warning("%s; keeping its earlier indicators", error)


def read_indicators(path: Path) -> Indicators:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise StreamidsError(f"{path} is over {LARGEST_FILE >> 20} MiB, the limit for indicators")
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError as error:
        raise StreamidsError(f"cannot read the indicators in {path}: {error.strerror}") from None
    found, bad = Indicators(), 0
    for number, cells, source in _entries(lines, path.name):
        value = next(filter(None, map(_indicator, cells)), None)
        if isinstance(value, str):
            found.domains.setdefault(value, source)
        elif value:
            found.networks.setdefault(value, source)
        elif (bad := bad + 1) <= _REPORTED_LINES:
            log.warning(
                "%s:%d: %.80r names no address, network or whole domain", path, number, lines[number - 1]
            )
    if bad > _REPORTED_LINES:
        log.warning("%s: %d more lines were left out", path, bad - _REPORTED_LINES)
    if not found.networks and not found.domains:
        log.warning("%s holds no indicator", path)
    return found


def _entries(lines: list[str], file_name: str) -> Iterator[tuple[int, list[str], str]]:
    """Each line's number, the cells that may hold its indicator, and its source."""
    intel_fields: list[str] = []
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.lower().startswith("#fields"):
            intel_fields = line.lower().split()[1:]
        elif not line.strip(',;"') or line.startswith(("#", ";", "//")):
            continue
        elif intel_fields:
            entry = dict(zip(intel_fields, line.split("\t") if "\t" in line else line.split(), strict=False))
            kind = entry.get("indicator_type", "").lower()
            if kind in _INTEL_TYPES or not kind.startswith("intel::"):
                yield number, [entry.get("indicator", "")], entry.get("meta.source", file_name)[:80]
        else:
            text = re.sub(r"[\s;|]+", ",", re.split(r"\s#", line)[0])
            yield number, [cell for cell in text.replace('"', "").split(",") if cell not in _SINKS], file_name


def _indicator(cell: str) -> Network | str | None:
    text = _DEFANGED.sub(r"\1", cell.strip().lower()).lstrip("*.")
    try:
        return ip_network(text, strict=False)
    except ValueError:
        pass
    try:
        url = URL(text if "://" in text else f"//{text}")
    except ValueError:
        return None
    host = (url.raw_host or "").rstrip(".")
    if DOMAIN.fullmatch(host):
        # Flows show no paths, and one bad page on a popular site does not condemn the site.
        return None if url.path != "/" and registrable(host) in popular_domains(None) else host
    # What follows an address and a slash is a bad prefix length, not a path.
    has_prefix = url.path[1:].isdigit() and "://" not in text
    return None if host == text or has_prefix or not host else _indicator(host)


def _version(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
