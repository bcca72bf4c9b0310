"""What is known of one address or domain, at each site that has seen it."""

import re
from collections.abc import Sequence
from ipaddress import ip_address

from streamids.alerts.figures import Figure, size
from streamids.alerts.plots import amount, bars_over_time
from streamids.errors import StreamidsError
from streamids.profiles.domains import registrable
from streamids.profiles.host_view import UNSEEN, host_view
from streamids.web.picture import Message, Picture

_DOMAIN = re.compile(r"(?:[\w*-]{1,63}\.){0,126}(?!\d+$)[\w-]{1,63}")
_OF_ALERTS = (
    "id",
    "severity",
    "risk",
    "kind",
    "title",
    "first_time",
    "last_time",
    "updated",
    "state",
    "ended",
)


def read_subject(text: str) -> str:
    """An address or a domain as flows have it, from the way that people write it."""
    text = text.strip().lower().replace("[.]", ".").strip("[]").rstrip(".")
    try:
        address = ip_address(text)
    except ValueError:
        if not _DOMAIN.fullmatch(text):
            raise StreamidsError(f"{text[:100]!r} is neither an address nor a domain") from None
        return text
    return str(getattr(address, "ipv4_mapped", None) or address)


def host_reports(picture: Picture, subject: str, site: str | None, most: int) -> list[Message]:
    """One for each site that knows it, and at least one."""
    peer = registrable(subject) or subject
    with picture.lock:
        alerts = sorted(picture.queue.rows(peer), key=lambda row: row["first_time"] or row["updated"])
    views = [
        (profile.site, view)
        for profile in picture.profiles
        if site in (None, profile.site) and (view := host_view(profile, subject, most))
    ]
    alerted = {row["site"] for row in alerts if site in (None, row["site"])} - {each for each, _ in views}
    views += [(each, UNSEEN) for each in sorted(alerted, key=str)]
    return [
        {"address": peer, "site": each, "alerts": _at(each, alerts, peer), **view}
        for each, view in views or [(site, UNSEEN)]
    ]


def traffic_figures(traffic: Message) -> list[Figure]:
    charts = {"flows": ("Flows", amount), "sent": ("Bytes sent", size), "received": ("Bytes received", size)}
    buckets, seconds = traffic["buckets"], traffic["seconds"]
    return [
        Figure(title, bars_over_time(title, {each["time"]: each[name] for each in buckets}, seconds, unit))
        for name, (title, unit) in charts.items()
        if buckets
    ]


def _at(site: str | None, alerts: Sequence[Message], host: str) -> list[Message]:
    return [
        {name: row[name] for name in _OF_ALERTS} | {"own": row["host"] == host}
        for row in alerts
        if row["site"] == site and (row["label"] or not row["ended"])
    ]
