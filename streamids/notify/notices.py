"""What is said: as JSON for a program, and as inert text for a person."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import quote

from streamids.alerts.assessment import SEVERITIES

Alert = dict[str, Any]

_LISTED = 10
_LONGEST_TEXT = 600
_IN_A_DIGEST = ("id", "severity", "kind", "site", "title")
# What would make a tag, an entity, a link, a mention or a code block in some service's markup.
_MARKUP = str.maketrans(
    {"<": "(", ">": ")", "[": "(", "]": ")", "&": "+", "@": "(at)", "`": "'", "\\": "/", "*": "\u2217"}
)
_LINK_PUNCTUATION = re.compile(r":(?=//)|(?<=[\w-])[.\u3002\uff0e\uff61](?=[^\W\d])")


class Notice(NamedTuple):
    document: dict[str, Any]
    title: str
    lines: list[str]
    level: str
    """One of Apprise's: info, success, warning or failure."""


def inert(text: object) -> str:
    """Names in an alert are an intruder's choice. Defanged, they are neither clicked nor previewed.

    >>> inert("<!channel> http://evil.example from 10.0.0.5")
    '(!channel) http[:]//evil[.]example from 10.0.0.5'
    """
    whole = str(text)
    line = "".join(char if char.isprintable() else " " for char in whole[:_LONGEST_TEXT])
    line = " ".join(line.translate(_MARKUP).split())
    return _LINK_PUNCTUATION.sub(r"[\g<0>]", line) + "..." * (len(whole) > _LONGEST_TEXT)


def alert_notice(alert: Alert, console: str | None) -> Notice:
    lines = [inert(alert["summary"]), inert(alert["id"])]
    if console:
        lines.append(f"{console.rstrip('/')}/#alerts/{quote(alert['id'], safe='')}")
    return Notice(alert, _headline(alert), lines, _level(alert))


def digest_notice(alerts: Sequence[Alert], console: str | None) -> Notice:
    ranked = sorted(alerts, key=lambda alert: -SEVERITIES[alert["severity"]])
    counts = Counter(alert["severity"] for alert in ranked)
    title = f"{len(ranked):,} alerts: " + ", ".join(f"{count:,} {name}" for name, count in counts.items())
    lines = [_headline(alert) for alert in ranked[:_LISTED]]
    if len(ranked) > _LISTED:
        lines.append(f"and {len(ranked) - _LISTED:,} more")
    document = {
        "type": "digest",
        "title": title,
        "severity": ranked[0]["severity"],
        "count": len(ranked),
        "alerts": [{name: alert.get(name) for name in _IN_A_DIGEST} for alert in ranked],
    }
    return Notice(document, title, [*lines, *filter(None, [console])], _level(ranked[0]))


def health_notice(troubles: dict[str, str], prefix: str) -> Notice:
    """`troubles` has a sentence for each kind. With none, detection has resumed."""
    state = "resumed" if not troubles else "fallen behind" if set(troubles) == {"behind"} else "stopped"
    title, lines = f"Detection has {state}", [*troubles.values()] or ["Flows are being judged again."]
    document = {
        "type": "detection-stopped" if troubles else "detection-resumed",
        "title": title,
        "summary": " ".join(lines),
        "causes": [*troubles],
        "prefix": prefix,
        "time": datetime.now(UTC).timestamp(),
    }
    return Notice(document, f"{title} ({prefix})", lines, "failure" if troubles else "success")


def _headline(alert: Alert) -> str:
    site = f" at {alert['site']}" if alert["site"] else ""
    return inert(f"{alert['severity'].capitalize()}: {alert['title']}{site}")


def _level(alert: Alert) -> str:
    return {"low": "info", "medium": "warning"}.get(alert["severity"], "failure")
