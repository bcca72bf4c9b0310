"""The label that stands for each alert or flow, and the flows that the detector wants labelled."""

from collections import defaultdict
from typing import Any

from streamids.alerts.alert import is_alert_id
from streamids.web.bounded import trim
from streamids.worker.labels.message import Label, label_time

Message = dict[str, Any]
Place = tuple[int, int]

MOST_REQUESTS = 500
MOST_ALERT_LABELS = 100_000
MOST_FLOW_LABELS = MOST_REFUSALS = 20_000
# Earlier labels of an id are kept in case the worker refuses the later ones.
_KEPT_FOR_AN_ID = 8
# The place of the worker's lasting copy of a label, which it has accepted.
ACCEPTED = (-1, -1)


class Labels:
    def __init__(self) -> None:
        self.requests: dict[str, Message] = {}
        self._refusals: dict[tuple[str, Place], str] = {}
        # Apart, so that no number of labelled flows pushes out an alert's label.
        self._of_alerts: defaultdict[str, dict[Place, Message]] = defaultdict(dict)
        self._of_flows: defaultdict[str, dict[Place, Message]] = defaultdict(dict)

    def add(self, label: Label, written: float, place: Place) -> None:
        held = self._holder(label.id)
        given, shown = held[label.id], label.model_dump() | {"time": label_time(label, written)}
        if given.get(place, shown)["time"] <= shown["time"]:
            given[place] = shown
        trim(given, _KEPT_FOR_AN_ID, lambda at: (given[at]["time"], at))
        trim(
            held,
            MOST_ALERT_LABELS if held is self._of_alerts else MOST_FLOW_LABELS,
            lambda name: (
                name in self.requests,
                max((each["time"] for each in held[name].values()), default=0),
            ),
        )

    def forget_topic(self) -> None:
        """Places mean something else in a new `labels` topic."""
        self._refusals.clear()
        self._of_flows.clear()
        self._keep_only(accepted=True)

    def forget_accepted(self) -> None:
        self._keep_only(accepted=False)

    def refuse(self, name: str, place: Place, cause: str) -> None:
        self._refusals[name, place] = cause
        trim(self._refusals, MOST_REFUSALS, lambda key: (is_alert_id(key[0]), key[1]))

    def of(self, name: str) -> Message:
        """`label` is the one that stands, and `refusal` says why a later one does not."""
        given, refusal = self._holder(name).get(name, {}), None
        for place in sorted(given, key=lambda at: (given[at]["time"], at), reverse=True):
            if (name, place) not in self._refusals:
                return {"label": given[place], "refusal": refusal}
            refusal = refusal or self._refusals[name, place]
        return {"label": None, "refusal": refusal}

    def add_request(self, message: Message, written: float) -> None:
        shown = {name: message[name] for name in ("id", "score", "threshold", "anomaly", "flow", "example")}
        self.requests[message["id"]] = shown | {"written": written}
        trim(self.requests, MOST_REQUESTS, lambda name: self.requests[name]["written"])

    def asked(self) -> list[Message]:
        """Every request, newest first, with its answer if it has one."""
        newest = sorted(self.requests.values(), key=lambda request: -request["written"])
        return [request | self.of(request["id"]) for request in newest]

    def _holder(self, name: str) -> defaultdict[str, dict[Place, Message]]:
        return self._of_alerts if is_alert_id(name) else self._of_flows

    def _keep_only(self, accepted: bool) -> None:
        for name, given in self._of_alerts.items():
            self._of_alerts[name] = {at: label for at, label in given.items() if (at == ACCEPTED) == accepted}
