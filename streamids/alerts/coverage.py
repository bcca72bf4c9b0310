"""Whether the model's anomalous flows are the behaviour that a finding describes."""

from typing import Any

from streamids.alerts.aggregate import mostly_unanswered
from streamids.alerts.clock import DAY
from streamids.alerts.distribution import Distribution
from streamids.alerts.fields import split_service
from streamids.alerts.finding import Finding, Listing
from streamids.alerts.flow_alert import FlowAlert
from streamids.alerts.keys import ANY
from streamids.alerts.outbreak import SPREADING_KINDS

_DNS_KINDS = ("dns_tunnel", "generated_domains")
_DNS_PORT = 53
_NEARLY_ALL = 0.9
# A scan that has tried this many hosts or ports is taken to go on to others.
_RANGES_FROM = 4


class Coverage:
    def __init__(self, finding: Finding, outbreak: bool) -> None:
        self._finding, self._outbreak = finding, outbreak
        self.sources, self.services = _values(finding["sources"]), _values(finding["services"])
        self._targets = _values(finding["destinations"])

    def covers(self, alert: FlowAlert) -> bool:
        finding, key, flows = self._finding, alert.key, alert.flows
        if not self._is_near(alert):
            return False
        service = _within(flows["services"], self.services) or not self.services
        same_way = finding["direction"] in (None, key.direction)
        # Browsing is outbound and answered, and no part of a scan of the same port.
        probing = same_way and (mostly_unanswered(flows) or key.direction == "internal")
        if self._outbreak:
            return service and probing and (mostly_unanswered(flows) or ANY in (key.source, key.target))
        if not _within(flows["sources"], self.sources):
            # Too many to list, as when a botnet guesses passwords.
            unlisted = finding["sources"]["count"] > len(self.sources)
            return (
                unlisted and key.source == ANY and service and _within(flows["destinations"], self._targets)
            )
        if finding["kind"] in _DNS_KINDS and key.service and split_service(key.service)[1] == _DNS_PORT:
            return True
        target = _within(flows["destinations"], self._targets)
        if finding["kind"] in SPREADING_KINDS:
            service |= finding["services"]["count"] >= _RANGES_FROM and (target or mostly_unanswered(flows))
            target |= finding["destinations"]["count"] >= _RANGES_FROM and probing
        return target and service

    def release_samples(self, alert: FlowAlert) -> bool:
        """Take the finding's flows out of a pool's samples, so that a label on the pool cannot reach them."""
        samples = alert.flows["samples"]
        if alert.key.source != ANY != alert.key.target or not self._is_near(alert):
            return False
        alert.flows["samples"] = [sample for sample in samples if not self._has(sample)]
        return len(alert.flows["samples"]) < len(samples)

    def _is_near(self, alert: FlowAlert) -> bool:
        key = alert.key
        comparable = key.site == self._finding["site"] and key.timed and not key.is_overflow
        earliest, latest = self._finding["first_time"] - DAY, self._finding["last_time"] + DAY
        return comparable and alert.flows["first"] <= latest and alert.flows["last"] >= earliest

    def _has(self, sample: dict[str, Any]) -> bool:
        """Either way round, since a one-way sensor records replies apart."""
        ends = sample["src_ip"], sample["dst_ip"]
        return any(
            source in self.sources and target in self._targets for source, target in (ends, ends[::-1])
        )


def _values(listing: Listing) -> set[str]:
    return {each["value"] for each in listing["top"]}


def _within(values: Distribution, wanted: set[str]) -> bool:
    inside = sum(flows for value, flows in values["top"].items() if value in wanted)
    return inside > 0 and inside >= _NEARLY_ALL * sum(values["top"].values())
