"""The flows that a detector wants labelled, held to what a person can answer."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.detectors.contract import CHUNK
from streamids.formats.records import FLOW_COLUMNS
from streamids.formats.row_picking import gather
from streamids.pipeline.model import Model, Tested

# Records without times count this many to the hour.
RECORDS_PER_HOUR = 100_000
# Counting by hour, with no clock to advance, is proof against disorder and wild timestamps.
_HOURS_KEPT = 48


class LabelRequests:
    def __init__(self, per_hour: int) -> None:
        self._per_hour = per_hour
        self._sent: dict[int, int] = {}
        # A detector chooses once a chunk is whole, by when the batch that began it has gone.
        self._open_chunk: list[dict[str, Any]] = []

    def choose(self, model: Model, tested: Tested, frame: pl.DataFrame) -> list[dict[str, Any]]:
        """`frame` is the batch in `tested`, with its offsets."""
        given = frame.columns
        shown = frame[:, [name for name in ("offset", "part", "sensor_id", *FLOW_COLUMNS) if name in given]]
        earlier = self._open_chunk[len(self._open_chunk) - tested.carried :]
        still_open = tested.rows.size % CHUNK
        latest = earlier + shown.slice(max(shown.height - still_open, 0)).to_dicts()
        self._open_chunk = latest[len(latest) - still_open :]

        places = np.flatnonzero(tested.scores.requested & (tested.rows.label < 0))
        if not len(places):
            return []
        offsets, times = (_column(name, earlier, shown)[places] for name in ("offset", "time"))
        hours = np.where(np.isnan(times), offsets // RECORDS_PER_HOUR, times // 3600)
        chosen = [
            place
            for place, hour in zip(places.tolist(), hours.tolist(), strict=True)
            if self._within_budget(int(hour))
        ]
        if not chosen:
            return []
        in_batch = [place - tested.carried for place in chosen if place >= tested.carried]
        flows = [dict(earlier[place]) for place in chosen if place < tested.carried]
        flows += gather(shown, in_batch).to_dicts()
        examples, requests = model.examples(tested.rows.take(np.array(chosen))), []
        for place, flow, example in zip(chosen, flows, examples, strict=True):
            requests.append(
                {
                    "offset": flow.pop("offset"),
                    "part": flow.pop("part", None),
                    "sensor_id": flow.pop("sensor_id"),
                    "score": float(tested.scores.score[place]),
                    "threshold": float(tested.scores.threshold[place]),
                    "anomaly": bool(tested.scores.anomaly[place]),
                    "warming_up": bool(tested.scores.warming_up[place]),
                    "flow": flow,
                    "example": example,
                }
            )
        return requests

    def dump(self) -> dict[str, Any]:
        return {"sent": list(self._sent.items()), "open_chunk": self._open_chunk}

    def restore(self, stored: dict[str, Any]) -> None:
        self._sent, self._open_chunk = dict(stored["sent"]), stored["open_chunk"]

    def _within_budget(self, hour: int) -> bool:
        if self._sent.get(hour, 0) >= self._per_hour:
            return False
        self._sent[hour] = self._sent.pop(hour, 0) + 1
        if len(self._sent) > _HOURS_KEPT:
            del self._sent[next(iter(self._sent))]
        return True


def _column(name: str, earlier: list[dict[str, Any]], flows: pl.DataFrame) -> NDArray[np.float64]:
    later = flows[name].to_numpy() if name in flows else np.full(flows.height, np.nan)
    return np.concatenate([np.array([flow.get(name) for flow in earlier], np.float64), later])
