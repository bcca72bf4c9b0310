"""When conversations are alike enough, and many enough, to share an alert.

The summariser and the alert stage both read this table. The summariser pools only what the alert
stage would pool anyway, so the alerts do not depend on where batches end.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from streamids.alerts.keys import ANSWERED, ANY, UNANSWERED, Key

Field = Literal["source", "target", "service"]
FIELDS: tuple[Field, ...] = ("source", "target", "service")


class Pool(NamedTuple):
    least: dict[Field, int]
    """The fields in which its flows differ, and how many values of each it takes to form."""
    outcome: str
    directions: tuple[str | None, ...] = ("outbound", "internal", "external", None)

    def key_for(self, key: Key, outcome: str) -> Key | None:
        """The pool's key, if flows with this key and this commonest outcome belong in it."""
        if key.direction not in self.directions or self.outcome not in (ANY, outcome):
            return None
        varied = {field for field in FIELDS if getattr(key, field) == ANY}
        narrows_outcome = key.outcome == ANY != self.outcome
        if not varied <= self.least.keys() or (varied == self.least.keys() and narrows_outcome):
            return None
        differing: dict[str, Any] = dict.fromkeys(self.least, ANY)
        return key._replace(outcome=self.outcome, **differing)


# The widest come first.
POOLS = (
    Pool({"source": 100, "target": 100}, ANY, ("internal",)),  # a worm
    Pool({"source": 100, "target": 20}, UNANSWERED),  # a worm that finds little
    Pool({"target": 20, "service": 20}, UNANSWERED),  # a scan of many ports of many hosts
    Pool({"source": 20, "service": 20}, UNANSWERED),  # a flood on random ports
    Pool({"target": 4}, UNANSWERED),  # a sweep, or a pool of servers that are down
    Pool({"service": 8}, ANY),  # a port scan
    Pool({"source": 8}, ANY),  # the clients of one server
    Pool({"target": 20}, ANSWERED),  # one client of many servers
    Pool({"source": 1, "target": 64, "service": 1}, UNANSWERED, ("inbound",)),  # probes of a whole network
)


@lru_cache(2048)
def pools_of(key: Key, mostly_unanswered: bool) -> Mapping[Key, Pool]:
    """Every pool that these flows could join, or already are."""
    if not key.has_addresses:
        return {}
    # An inbound service keeps its own alert, or a flood on it would be lost among the day's probes.
    known = key.outcome != ANY or key.direction == "inbound"
    outcome = key.outcome if known else UNANSWERED if mostly_unanswered else ANSWERED
    return {pooled: pool for pool in POOLS if (pooled := pool.key_for(key, outcome))}
