"""What a finding's function returns, and the message that it becomes."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from streamids.alerts.assessment import SEVERITIES
from streamids.alerts.finding import Finding, Listed, Listing, Technique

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


def conversation(host: str, peer: str) -> str:
    return f"{host} to {peer}"


def flow_count(rows: pl.DataFrame) -> int:
    return int(rows["flows" if "flows" in rows else "records"].sum())


def service(protocol: str, port: int) -> str:
    return protocol if port < 0 else f"{protocol}/{port}"


def finding(key: str, site: str | None, suspect: Suspect) -> Finding:
    flows = _columns(suspect.connections)
    rows = flows if suspect.lookups is None else _columns(suspect.lookups)
    counts = rows["flows" if suspect.lookups is None else "records"]
    protocols = rows.get("protocol", ["udp"] * len(counts))
    names = _listing(rows["name"], counts)
    if suspect.peer and suspect.peer not in rows["server"] and names["top"]:
        others = [entry for entry in names["top"] if entry["value"] != suspect.peer]
        names["top"] = [Listed(value=suspect.peer, flows=sum(counts)), *others][:_LISTED]
        names["count"] = max(names["count"], len(names["top"]))
    sources = _listing(rows["client"], counts)
    sources["top"].sort(key=lambda entry: entry["value"] != suspect.host)
    directions = _listing(flows["direction"], flows["flows"])["top"]
    return Finding(
        type="finding",
        key=key,
        site=site,
        topics=sorted({*rows["topic"], *flows["topic"]}),
        kind=suspect.kind,
        host=suspect.host,
        peer=suspect.peer,
        risk=min(max(int(suspect.risk), 0), 100),
        title=suspect.title,
        summary=suspect.summary,
        technique=suspect.technique,
        evidence={name: round(value, 3) for name, value in suspect.evidence.items()},
        series={name: [round(value, 3) for value in values] for name, values in suspect.series.items()},
        first_time=min(rows["time"]),
        last_time=max(rows["end"]),
        direction=directions[0]["value"] if directions else "outbound",
        flows=sum(counts),
        unanswered=min(sum(flows["failed"]), sum(counts)),
        src_bytes=_total(flows["sent"]),
        dst_bytes=_total(flows["received"]),
        sources=sources,
        destinations=_listing(rows["server"], counts),
        services=_listing(list(map(service, protocols, [port or -1 for port in rows["port"]])), counts),
        names=names,
        timeline=_timeline(rows["time"], counts),
        samples=_samples(flows),
    )


def _columns(rows: pl.DataFrame) -> dict[str, list[Any]]:
    return rows.sort("time", "client_port", "port").to_dict(as_series=False)


def _listing(values: list[str | None], counts: list[int]) -> Listing:
    totals: Counter[str] = Counter()
    for value, count in zip(values, counts, strict=True):
        if value is not None:
            totals[value] += count
    ranked = sorted(totals.items(), key=lambda item: (-item[1], item[0]))[:_LISTED]
    return Listing(count=len(totals), top=[{"value": value, "flows": flows} for value, flows in ranked])


def _total(amounts: list[float | None]) -> int | None:
    known = [amount for amount in amounts if amount is not None]
    return min(int(sum(known)), 2**62) if known else None


def _timeline(times: list[float], counts: list[int]) -> dict[str, Any]:
    seconds = 60
    while max(times) // seconds - min(times) // seconds >= _BUCKETS:
        seconds *= 2
    starts, bucket = np.unique(np.array(times) // seconds * seconds, return_inverse=True)
    totals = np.bincount(bucket, counts)
    buckets = [{"time": int(start), "flows": int(flows)} for start, flows in zip(starts, totals, strict=True)]
    return {"seconds": seconds, "buckets": buckets}


def _samples(flows: dict[str, list[Any]]) -> list[dict[str, Any]]:
    """Spread evenly over time, from the connections that have a row and a verdict of their own."""
    whole = zip(flows["offset"], flows["client_port"], strict=True)
    places = [place for place, (offset, port) in enumerate(whole) if offset is not None and port is not None]
    chosen = places[:: -(-len(places) // _SAMPLES) or 1]
    return [_sample({name: column[place] for name, column in flows.items()}) for place in chosen]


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
        "src_bytes": _total([row["sent"]]),
        "dst_bytes": _total([row["received"]]),
        "src_packets": _total([row["packets"]]),
    }
