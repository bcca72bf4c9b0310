"""What a finding's function returns, and the message that it becomes."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.alerts.assessment import SEVERITIES
from streamids.alerts.finding import Finding, Listed, Listing, Technique
from streamids.profiles.domains import is_address

MEDIUM = SEVERITIES["medium"]
# The most numbers in a series.
DRAWN = 200
_LISTED, _SAMPLES, _BUCKETS = 256, 8, 60


@dataclass(frozen=True)
class Suspect:
    kind: str
    about: str
    """What tells it from the site's others. Suspects about the same thing share an alert."""
    host: str
    peer: str | None
    risk: float
    title: str
    summary: str
    technique: Technique
    evidence: dict[str, float]
    connections: pl.DataFrame
    lookups: pl.DataFrame | None = None
    """Given where they are the evidence. They then stand for its flows."""
    series: dict[str, list[float]] = field(default_factory=dict)

    @property
    def last_time(self) -> float:
        return float((self.connections if self.lookups is None else self.lookups)["end"].to_numpy().max())


def conversation(host: str, peer: str) -> str:
    return f"{host} to {peer}"


def flow_count(rows: pl.DataFrame) -> int:
    return int(rows["flows" if "flows" in rows else "records"].sum())


def service(protocol: str, port: int) -> str:
    return protocol if port < 0 else f"{protocol}/{port}"


def finding(key: str, site: str | None, suspect: Suspect) -> Finding:
    flows, lookups = suspect.connections, suspect.lookups
    rows = flows if lookups is None else lookups
    counts, total = rows["flows" if lookups is None else "records"].to_numpy(), flow_count(rows)
    times = rows["time"].to_numpy()
    protocol = pl.col("protocol") if lookups is None else pl.lit("udp")
    port = pl.when(pl.col("port") >= 0).then("port")
    services = rows.select(pl.concat_str(protocol, port, separator="/", ignore_nulls=True)).to_series()
    sources, names = _listing(rows["client"], counts), _listing(rows["name"], counts)
    sources["top"].sort(key=lambda entry: entry["value"] != suspect.host)
    if suspect.peer and names["top"] and not is_address(suspect.peer):
        others = [entry for entry in names["top"] if entry["value"] != suspect.peer]
        names["top"] = [Listed(value=suspect.peer, flows=total), *others][:_LISTED]
        names["count"] = max(names["count"], len(names["top"]))
    directions = _listing(flows["direction"], flows["flows"].to_numpy())["top"]
    return Finding(
        type="finding",
        key=key,
        site=site,
        topics=sorted({*rows["topic"].unique(), *flows["topic"].unique()}),
        kind=suspect.kind,
        host=suspect.host,
        peer=suspect.peer,
        risk=min(max(int(suspect.risk), 0), 100),
        title=suspect.title,
        summary=suspect.summary,
        technique=suspect.technique,
        evidence={name: round(value, 3) for name, value in suspect.evidence.items()},
        series={name: [round(value, 3) for value in values] for name, values in suspect.series.items()},
        first_time=float(times.min()),
        last_time=suspect.last_time,
        direction=directions[0]["value"] if directions else "outbound",
        flows=total,
        unanswered=min(int(flows["failed"].sum()), total),
        src_bytes=_bytes(flows["sent"]),
        dst_bytes=_bytes(flows["received"]),
        sources=sources,
        destinations=_listing(rows["server"], counts),
        services=_listing(services, counts),
        names=names,
        timeline=_timeline(times, counts),
        samples=_samples(flows),
    )


def _listing(column: pl.Series, counts: NDArray[np.uint32]) -> Listing:
    values = column.to_list()
    totals = Counter(values)
    for place in np.flatnonzero(counts != 1):
        totals[values[place]] += int(counts[place]) - 1
    totals.pop(None, None)
    ranked = sorted(totals.items(), key=lambda item: (-item[1], item[0]))[:_LISTED]
    return Listing(count=len(totals), top=[{"value": value, "flows": flows} for value, flows in ranked])


def _bytes(amounts: pl.Series) -> int | None:
    return _whole(float(amounts.sum()) if amounts.count() else None)


def _whole(amount: float | None) -> int | None:
    return None if amount is None else min(int(amount), 2**62)


def _timeline(times: NDArray[np.float64], counts: NDArray[np.uint32]) -> dict[str, Any]:
    seconds = 60
    while times.max() // seconds - times.min() // seconds >= _BUCKETS:
        seconds *= 2
    starts, bucket = np.unique(times // seconds * seconds, return_inverse=True)
    totals = np.bincount(bucket, counts)
    buckets = [{"time": int(start), "flows": int(flows)} for start, flows in zip(starts, totals, strict=True)]
    return {"seconds": seconds, "buckets": buckets}


def _samples(flows: pl.DataFrame) -> list[dict[str, Any]]:
    """Spread evenly over time, from the connections that have a row and a verdict of their own."""
    places = np.flatnonzero(flows["offset"].is_not_null() & flows["client_port"].is_not_null())
    order = np.lexsort([flows[name].to_numpy()[places] for name in ("port", "client_port", "time")])
    return list(map(_sample, flows[places[order][:: -(-len(places) // _SAMPLES) or 1]].to_dicts()))


def _sample(row: dict[str, Any]) -> dict[str, Any]:
    ported = row["port"] >= 0
    return {
        "id": ":".join(
            str(row[name]) for name in ("topic", "partition", "offset", "part") if row[name] is not None
        ),
        "sensor_id": row["sensor_id"] and row["sensor_id"].decode(),
        **{name: row[name] for name in ("score", "threshold", "time", "protocol")},
        "duration": round(row["end"] - row["time"], 6),
        "src_ip": row["client"],
        "src_port": row["client_port"] if ported and row["client_port"] >= 0 else None,
        "dst_ip": row["server"],
        "dst_port": row["port"] if ported else None,
        "src_bytes": _whole(row["sent"]),
        "dst_bytes": _whole(row["received"]),
        "src_packets": _whole(row["packets"]),
    }
