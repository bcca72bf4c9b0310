"""The first half of alerting, run on each input partition: anomalous flows to a few summaries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamids.alerts.aggregation import largest, tally_cells
from streamids.alerts.cells import Anomalies, assign_cells
from streamids.alerts.clock import DAY, Clock, flow_times
from streamids.alerts.flows import Flows
from streamids.alerts.rules import AllowRule
from streamids.alerts.samples import sample_cells
from streamids.alerts.scored import Scored
from streamids.alerts.settings import AlertSettings
from streamids.alerts.silencer import Silencer
from streamids.alerts.warm_up import WarmUpDigest

_WATERMARKS_PER_QUIET_PERIOD = 4
_MAX_STRENGTH = 8


class Summariser:
    """Its output depends on its input alone; it never reads the wall clock."""

    def __init__(self, settings: AlertSettings) -> None:
        self._quiet = settings.alert_quiet_seconds
        self._site_of = settings.site_of
        self._silencer = Silencer(settings.allow)
        self._warm_up = WarmUpDigest()
        self._clocks: dict[str, Clock] = {}
        # Per layout, while an alert may still be open: the times of the last anomaly and watermark.
        self._owed: dict[str, list[float]] = {}

    def summarise(self, scored: Scored) -> list[dict[str, Any]]:
        """Messages for the `internal.summaries` topic."""
        frame = scored.frame
        if frame.is_empty():
            return []
        if frame["warming_up"].any():
            self._warm_up.add(Flows(scored, np.flatnonzero(frame["warming_up"].to_numpy())))
        clock = self._clocks.setdefault(scored.layout, Clock())
        starts, ends = flow_times(frame)
        stream = f"{scored.topic}:{scored.partition}:{scored.layout}"
        summaries = []
        if frame["anomaly"].any() and (anomalies := self._anomalies(scored, clock, starts, ends)):
            summaries = _summaries(scored, stream, anomalies)
            self._owed[scored.layout] = [float(anomalies.clock.max())] * 2
        clock.advance(ends)
        watermark = float(frame["offset"][-1]) if clock.watermark is None else clock.watermark
        if self._watermark_due(scored.layout, watermark, bool(summaries)):
            summaries.append({"type": "watermark", "stream": stream, "clock": watermark})
        return summaries

    def allow(self, rule: AllowRule) -> None:
        """Add a rule, or change the expiry of the one with its id."""
        self._silencer.allow(rule)

    def revoke(self, rule_id: str) -> None:
        self._silencer.revoke(rule_id)

    def status(self) -> dict[str, Any]:
        return {**self._silencer.status(), "warm_up_digest": self._warm_up.status()}

    def dump(self) -> dict[str, Any]:
        return {
            "rules": self._silencer.dump(),
            "warm_up": self._warm_up.state,
            "clocks": {layout: clock.recent for layout, clock in self._clocks.items()},
            "owed": dict(self._owed),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._silencer.restore(state["rules"])
        self._warm_up = WarmUpDigest(state["warm_up"])
        self._clocks = {layout: Clock(recent) for layout, recent in state["clocks"].items()}
        self._owed = dict(state["owed"])

    def _anomalies(
        self, scored: Scored, clock: Clock, starts: NDArray[np.float64], ends: NDArray[np.float64]
    ) -> Anomalies | None:
        rows = np.flatnonzero(scored.frame["anomaly"].to_numpy())
        flows = Flows(scored, rows)
        around = clock.at(ends, rows)
        # A missing or wild time gives way to the stream's; samples still show what the sensor wrote.
        sane = np.abs(ends[rows] - around) <= DAY
        starts, ends = np.where(sane, starts[rows], around), np.where(sane, ends[rows], around)
        kept = ~self._silencer.silence(flows, ends, self._site_of(scored.topic))
        if not kept.any():
            return None
        timed = not np.isnan(around[0])
        if not timed:
            starts = ends = around = flows.records["offset"].to_numpy().astype(float)
        if not kept.all():
            flows = Flows(scored, rows[kept])
        score, threshold = (flows.records[name].to_numpy().astype(float) for name in ("score", "threshold"))
        ratio = score / np.fmax(threshold, 1e-30)
        return Anomalies(
            flows=flows,
            rows=rows[kept],
            starts=starts[kept],
            ends=ends[kept],
            clock=around[kept],
            timed=timed,
            strength=np.log2(np.clip(ratio, 1, 2**_MAX_STRENGTH)),
        )

    def _watermark_due(self, layout: str, watermark: float, fresh: bool) -> bool:
        if layout not in self._owed:
            return False
        anomaly, sent = self._owed[layout]
        if watermark > anomaly + self._quiet:
            del self._owed[layout]
        elif not fresh and watermark < sent + self._quiet / _WATERMARKS_PER_QUIET_PERIOD:
            return False
        else:
            self._owed[layout] = [anomaly, watermark]
        return True


def _summaries(scored: Scored, stream: str, anomalies: Anomalies) -> list[dict[str, Any]]:
    cells, records = assign_cells(anomalies), anomalies.flows.records
    tallies = tally_cells(anomalies, cells, sample_cells(scored, anomalies, cells))
    offsets, clocks = records["offset"].to_numpy()[cells.first], largest(anomalies.clock, cells)
    shared = {"type": "flows", "stream": stream, "layout": scored.layout, "timed": anomalies.timed}
    return [
        shared | {"offset": int(offset), "clock": float(clock), "direction": direction, "tally": tally}
        for offset, clock, direction, tally in zip(
            offsets, clocks, anomalies.flows.directions(cells.first), tallies, strict=True
        )
    ]
