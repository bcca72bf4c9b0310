"""The few flows that stand for an alert, with their explanations."""

import zlib
from typing import Any

import numpy as np

from streamids.alerts.aggregation import largest
from streamids.alerts.cells import Anomalies
from streamids.alerts.fields import MAX_TEXT
from streamids.alerts.groups import Groups, group, mix, rank_within, within_cells
from streamids.alerts.scored import Scored
from streamids.alerts.tally import DRIVERS, HASH_RANGE, SAMPLES
from streamids.formats.records import FLOW_COLUMNS

# Beyond one for each cell.
_EXTRA_PER_BATCH = 48
_OF_ANY_RECORD = ["sensor_id", "score", "threshold"]
_OF_A_FLOW = [name for name in FLOW_COLUMNS if name not in ("tcp_flags", "src_local", "dst_local")]


def sample_cells(scored: Scored, anomalies: Anomalies, cells: Groups) -> list[list[dict[str, Any]]]:
    """For each cell its top score, then flows drawn by lot."""
    records, cell = anomalies.flows.records, cells.of_row
    stream = zlib.crc32(f"{scored.topic}:{scored.partition}".encode())
    lots = mix(records["offset"].to_numpy(), stream) % (HASH_RANGE - 1) + 1
    scores = records["score"].to_numpy()
    tied = np.flatnonzero(scores == largest(scores, cells)[cell])
    draw = lots.copy()
    draw[tied[group(mix(cell[tied])).first]] = 0
    order = within_cells(cell, draw).first
    rank = rank_within(cell[order])
    wanted = np.flatnonzero(rank < SAMPLES)
    chosen = order[wanted[np.argsort(rank[wanted], kind="stable")][: len(cells.sizes) + _EXTRA_PER_BATCH]]

    samples: list[list[dict[str, Any]]] = [[] for _ in cells.sizes]
    explained = scored.evidence(anomalies.rows[chosen].tolist())
    shown = records[_OF_ANY_RECORD + _OF_A_FLOW * anomalies.flows.addressed][chosen].to_dicts()
    for row, flow, evidence in zip(chosen, shown, explained, strict=True):
        samples[cell[row]].append(
            {
                "id": evidence["id"],
                **dict.fromkeys(_OF_A_FLOW),
                **_clipped(flow),
                "drivers": [_clipped(driver) for driver in evidence["drivers"][:DRIVERS]],
                "example": {**evidence["example"], "features": _clipped(evidence["example"]["features"])},
                "lot": int(lots[row]),
            }
        )
    return samples


def _clipped(fields: Any) -> dict[str, Any]:
    """Text comes from the sensor, and its length must not decide the size of a message."""
    return {name: value[:MAX_TEXT] if type(value) is str else value for name, value in fields.items()}
