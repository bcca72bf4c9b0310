"""The few flows that stand for an alert, with their explanations."""

import zlib
from typing import Any

import numpy as np

from streamids.alerts.aggregate import DRIVERS, SAMPLES
from streamids.alerts.assignment import Anomalies
from streamids.alerts.fields import MAX_TEXT
from streamids.alerts.groups import Groups, group, largest, mix, rank_within
from streamids.alerts.scored import Scored
from streamids.formats.records import FLOW_COLUMNS
from streamids.formats.row_picking import gather

# Beyond one for each group.
_EXTRA_PER_BATCH = 48
_LOTS = 2**32 - 1
_OF_ANY_RECORD = ["sensor_id", "score", "threshold"]
_OF_A_FLOW = [name for name in FLOW_COLUMNS if name not in ("tcp_flags", "src_local", "dst_local")]


def draw_samples(scored: Scored, anomalies: Anomalies, groups: Groups) -> list[list[dict[str, Any]]]:
    """For each group its top score, then flows drawn by lot."""
    records, owner = anomalies.flows.records, groups.of_row
    stream = zlib.crc32(f"{scored.topic}:{scored.partition}".encode())
    # The records of one message share an offset.
    places = records["offset"].to_numpy()
    if "part" in records and records["part"].null_count() < records.height:
        places = places + (records["part"].fill_null(0).to_numpy().astype(np.int64) << 44)
    lots = mix(places, stream) % _LOTS + 1
    scores = records["score"].to_numpy()
    tied = np.flatnonzero(scores == largest(scores, groups)[owner])
    draw = lots.copy()
    draw[tied[group(mix(owner[tied])).first]] = 0
    order = np.lexsort((draw, owner))
    rank = rank_within(owner[order])
    wanted = np.flatnonzero(rank < SAMPLES)
    chosen = order[wanted[np.argsort(rank[wanted], kind="stable")][: len(groups.sizes) + _EXTRA_PER_BATCH]]

    samples: list[list[dict[str, Any]]] = [[] for _ in groups.sizes]
    explained = scored.evidence(anomalies.rows[chosen].tolist())
    columns = _OF_ANY_RECORD + _OF_A_FLOW * anomalies.flows.addressed
    shown = gather(records[:, columns], chosen).to_dicts()
    for row, flow, evidence in zip(chosen, shown, explained, strict=True):
        samples[owner[row]].append(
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
