"""The first half of alerting, run on each input partition: anomalous flows to a few summaries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamids.alerts.aggregation import aggregates
from streamids.alerts.assignment import Anomalies, Assignment
from streamids.alerts.bursts import Bursts
from streamids.alerts.clock import Clock, flow_times
from streamids.alerts.flows import Flows
from streamids.alerts.groups import largest
from streamids.alerts.repeats import OffsetRuns
from streamids.alerts.samples import draw_samples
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
        self.rules = self._silencer.rules
        self._warm_up, self._bursts, self._runs = WarmUpDigest(), Bursts(), OffsetRuns()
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
        run, last_offset = self._runs.advance(scored.layout, frame)
        summaries = []
        if frame["anomaly"].any() and (anomalies := self._anomalies(scored, clock, starts, ends)):
            summaries = [
                {"type": "flows", "stream": stream, "run": run, "place": [last_offset, number], **summary}
                for number, summary in enumerate(self._grouped(scored, anomalies))
            ]
            self._owed[scored.layout] = [float(anomalies.clock.max())] * 2
        clock.advance(ends)
        watermark = float(frame["offset"][-1]) if clock.watermark is None else clock.watermark
        if self._watermark_due(scored.layout, watermark, bool(summaries)):
            summaries.append({"type": "watermark", "stream": stream, "clock": watermark})
        return summaries

    def status(self) -> dict[str, Any]:
        return {**self._silencer.status(), "warm_up_digest": self._warm_up.status}

    def dump(self) -> dict[str, Any]:
        return {
            "rules": self._silencer.dump(),
            "warm_up": self._warm_up.state,
            "clocks": {layout: clock.recent for layout, clock in self._clocks.items()},
            "owed": dict(self._owed),
            "bursts": self._bursts.dump(),
            "runs": dict(self._runs.state),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._silencer.restore(state["rules"])
        self._warm_up = WarmUpDigest(state["warm_up"])
        self._clocks = {layout: Clock(recent) for layout, recent in state["clocks"].items()}
        self._owed = dict(state["owed"])
        self._bursts, self._runs = Bursts(state.get("bursts")), OffsetRuns(state.get("runs"))

    def _anomalies(
        self, scored: Scored, clock: Clock, starts: NDArray[np.float64], ends: NDArray[np.float64]
    ) -> Anomalies | None:
        rows = np.flatnonzero(scored.frame["anomaly"].to_numpy())
        flows = Flows(scored, rows)
        around = clock.at(ends, rows)
        # Sensors' clocks may differ, so the stream's time stands in only where a flow has none.
        own = ~np.isnan(ends[rows])
        starts, ends = np.where(own, starts[rows], around), np.where(own, ends[rows], around)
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

    def _grouped(self, scored: Scored, anomalies: Anomalies) -> list[dict[str, Any]]:
        assignment = Assignment(anomalies, self._bursts)
        groups, keys = assignment.groups, assignment.keys(self._site_of(scored.topic), scored.layout)
        flows = aggregates(anomalies, groups, draw_samples(scored, anomalies, groups))
        return [
            # Unrelated flows have no samples, so that one label cannot reach them all.
            {"key": list(key), "clock": clock, "flows": {**each, "samples": []} if key.is_overflow else each}
            for key, clock, each in zip(keys, largest(anomalies.clock, groups).tolist(), flows, strict=True)
        ]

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
