"""Where an alert stands, given what people have done and what it has done since."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, get_args

from streamids.alerts.triage import Severity, State, Triage

SEVERITY_ORDER = {name: order for order, name in enumerate(get_args(Severity))}
# Flows that were already on their way do not reopen a resolved alert.
_LATE_FLOW_SECONDS = 600


class Standing(NamedTuple):
    state: State
    returned: str | None = None
    """Why it is new again."""


def standing(
    alert: Mapping[str, Any],
    first_at: Mapping[str, float],
    history: Sequence[Triage],
    label: Mapping[str, Any] | None,
) -> Standing:
    """`first_at` has the time at which the alert first had each severity. `history` is oldest first."""

    def has_escalated(time: float, severity: str | None = None) -> bool:
        seen = [severity] if severity else [name for name, first in first_at.items() if first <= time]
        return SEVERITY_ORDER[alert["severity"]] > max(map(SEVERITY_ORDER.__getitem__, seen), default=0)

    result = Standing("new")
    change = next((each for each in reversed(history) if each.state), None)
    if change and change.state and change.state != "new":
        active_at = min(alert["last_time"] or alert["updated"], alert["updated"])
        if has_escalated(change.time, change.severity):
            result = Standing("new", "escalated")
        elif change.state == "resolved" and active_at > change.time + _LATE_FLOW_SECONDS:
            result = Standing("new", "recurred")
        else:
            return Standing(change.state)
    # Whoever labels an alert has looked at it.
    if label and (not change or label["time"] >= change.time):
        if has_escalated(label["time"]):
            return Standing("new", "escalated")
        return Standing("dismissed" if label["label"] == "benign" else "acknowledged")
    # The detector has taken it back, or a rule has silenced it.
    return Standing("dismissed") if alert["ended"] and not change else result
