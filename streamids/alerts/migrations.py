"""Alert state and summaries of format versions 1 and 2, which are alike, in the present form."""

from typing import Any

import orjson

from streamids.alerts.distribution import only
from streamids.alerts.keys import ANSWERED, ANY, UNANSWERED, Key
from streamids.alerts.settings import AlertSettings

Stored = dict[str, Any]

_KEPT = (
    *("id", "stream", "clock", "kind", "risk", "open", "revision"),
    *("published_at", "touched_at", "unpublished"),
)


def current_state(state: Stored, settings: AlertSettings) -> Stored:
    """Their table of keys is left behind: it could name alerts that were no longer held."""
    if "held" in state:
        return state
    held = []
    for serial, old in enumerate(map(orjson.loads, state["alerts"])):
        flows, topic = _aggregate(old["tally"]), old["stream"].partition(":")[0]
        direction = max(old["directions"], key=old["directions"].get, default=None)
        alert = {name: old[name] for name in _KEPT} | {
            "key": list(_key(old, flows, direction, settings.site_of(topic))),
            "flows": flows,
            "topics": [topic],
            "serial": serial,
            "published_risk": old["published_risk"] if old["revision"] else None,
        }
        held.append(["flows", orjson.dumps(alert).decode()])
    return {
        "held": held,
        "outbox": orjson.dumps(state["evicted"]).decode(),
        "identities": {},
        "exemptions": {"rules": [], "benign": {}},
        "marks": {},
        "now": state["now"],
    }


def current_summary(summary: Stored, settings: AlertSettings) -> Stored:
    if "tally" not in summary:
        return summary
    flows, site = _aggregate(summary["tally"]), settings.site_of(summary["stream"].partition(":")[0])
    return summary | {"key": _key(summary, flows, summary["direction"], site), "flows": flows, "run": None}


def _aggregate(tally: Stored) -> Stored:
    flows = {name: value for name, value in tally.items() if name != "channels"}
    flows["timeline"] = {name: value for name, value in tally["timeline"].items() if name != "sketch"}
    for name in ("sources", "destinations", "services", "classes"):
        old = tally["channels" if name == "services" else name]
        flows[name] = {"top": old["top"], "count": _distinct(old), "sketch": None}
    return flows


def _distinct(old: Stored) -> int:
    """They listed 12 values or more, and kept the 64 smallest 32-bit hashes of all."""
    listed, hashes = len(old["top"]), old["sketch"]
    estimate = len(hashes) if len(hashes) < 64 else max(64, round(63 * 2**32 / hashes[-1]))
    return listed if listed < 12 else max(listed, estimate)


def _key(old: Stored, flows: Stored, direction: str | None, site: str | None) -> Key:
    """The key that such flows would have now, so that the rest of that day's flows join them."""
    source, target, service = (
        only(flows[name]) or (ANY if flows[name]["top"] else None)
        for name in ("sources", "destinations", "services")
    )
    outcome = UNANSWERED if flows["unanswered"] * 2 > flows["flows"] else ANSWERED
    key = Key(
        site,
        old["layout"],
        old["timed"],
        int(flows["last"] // 86_400),
        direction,
        outcome,
        source,
        target,
        service,
    )
    if not key.has_addresses:
        categories = {each.partition(" ")[0] for each in flows["services"]["top"]}
        likely_class = only(flows["classes"])
        category = categories.pop() if len(categories) == 1 and not likely_class else ANY
        return key._replace(outcome=ANY, service=category, likely_class=likely_class)
    if direction == "inbound":
        probes = outcome == UNANSWERED and flows["timeline"]["peak"] <= 20
        return key._replace(source=ANY, service=ANY) if probes else key._replace(source=ANY, outcome=ANY)
    return key._replace(outcome=ANY) if (source == ANY) != (service == ANY) and target != ANY else key
