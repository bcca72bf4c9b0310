"""Labelled flows of a given kind, and the order in which a sensor would write them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from streamids.formats.records import ATTACK, BENIGN, FLOW_COLUMNS, RECORD_COLUMNS, UNKNOWN

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
HOME = 10 << 24
_PAYLOAD_PER_PACKET = 1400
_FIRST_PUBLIC_OCTETS = np.array([*range(11, 100), *range(128, 169), *range(173, 192), *range(204, 224)])
# Zeek's history for each way in which a TCP connection ends, with the flags that it implies.
TCP_ENDINGS = {
    "SF": ("ShADadFf", 0x13),
    "RSTO": ("ShADadR", 0x16),
    "RSTR": ("ShADadr", 0x16),
    "S1": ("ShADad", 0x12),
    "S0": ("S", 0x02),
    "REJ": ("Sr", 0x06),
}
_STATES = pl.Series(list(TCP_ENDINGS))
_FLAGS = np.array([flags for _, flags in TCP_ENDINGS.values()], np.int32)
_UNANSWERED, _REFUSED = 4, 5

LogNormal = tuple[float, float]
"""The median, and the standard deviation of the logarithm."""


@dataclass(frozen=True)
class Kind:
    protocol: str
    port: int
    service: str | None = None
    sent: LogNormal = (0, 0)
    """Bytes of payload, as is `received`."""
    received: LogNormal = (0, 0)
    seconds: LogNormal = (0.05, 1.0)
    """Beyond the time that the transfer takes."""
    unanswered: float = 0.003
    refused: float = 0.001
    attack: str | None = None
    background: bool = False
    """Neither benign nor an attack on this network in particular."""


def public_addresses(rng: np.random.Generator, count: int) -> NDArray[np.int64]:
    return (rng.choice(_FIRST_PUBLIC_OCTETS, count) << 24) + (
        (rng.integers(0, 1 << 16, count) << 8) + rng.integers(1, 255, count)
    )


def dotted(addresses: ArrayLike) -> pl.Series:
    number = pl.lit(pl.Series(np.atleast_1d(addresses).astype(np.int64)))
    octets = [number // (1 << shift) % 256 for shift in (24, 16, 8, 0)]
    return pl.select(pl.concat_str(octets, separator=".")).to_series()


def connections(
    rng: np.random.Generator,
    kind: Kind,
    times: NDArray[np.float64],
    source: ArrayLike | str,
    destination: ArrayLike | str,
    ports: ArrayLike | None = None,
) -> pl.DataFrame:
    """A flow at each time. An endpoint is an address, or IPv4 addresses as numbers."""
    count = len(times)
    tcp = kind.protocol == "tcp"
    working = 1 - kind.unanswered - kind.refused * tcp
    endings = np.array([0.86, 0.08, 0.03, 0.03]) if tcp else np.array([1, 0, 0, 0])
    state = rng.choice(6, count, p=[*endings * max(working, 0), kind.unanswered, kind.refused * tcp])
    answered = state < _UNANSWERED

    def draw(spread: LogNormal) -> NDArray[np.float64]:
        return spread[0] * np.exp(spread[1] * np.clip(rng.standard_normal(count), -3.5, 3.5))

    sent = draw(kind.sent).astype(np.int64) * (answered | (not tcp))
    received = draw(kind.received).astype(np.int64) * answered
    out, back = -(-sent // _PAYLOAD_PER_PACKET), -(-received // _PAYLOAD_PER_PACKET)
    seconds = (draw(kind.seconds) + (sent + received) / draw((4e6, 0.6))) * answered
    if tcp:
        handshake = rng.integers(3, 9, count)
        attempts = 1 if kind.attack or kind.background else rng.integers(1, 4, count)
        out, back = (
            np.where(answered, out + back // 2 + handshake + 1, np.where(state == _REFUSED, 1, attempts)),
            np.where(answered, back + out // 2 + handshake, state == _REFUSED),
        )
        seconds = np.where(state == _UNANSWERED, 2.0 ** (out * ~answered - 1) - 1, seconds)
    header = 52 if tcp else 28
    label = ATTACK if kind.attack else UNKNOWN if kind.background else BENIGN
    frame = pl.DataFrame(
        {
            "time": times.round(6),
            "src_port": rng.integers(32768, 61000, count),
            "dst_port": np.broadcast_to(kind.port if ports is None else ports, count),
            "duration": seconds.round(6),
            "src_bytes": sent + header * out + 8 * tcp,
            "dst_bytes": received + header * back,
            "src_packets": out,
            "dst_packets": back,
            "state": _STATES.gather(state),
            "tcp_flags": _FLAGS[state],
        }
    )
    flows = frame.with_columns(
        *_endpoint("src", source, count),
        *_endpoint("dst", destination, count),
        tcp_flags=pl.col("tcp_flags") if tcp else None,
        protocol=pl.lit(kind.protocol),
        service=pl.when(pl.lit(pl.Series(answered | (not tcp)))).then(pl.lit(kind.service, pl.String)),
        label=label,
        attack_class=pl.lit(kind.attack, pl.String),
        sensor_id="Csyn" + pl.lit(pl.Series(rng.integers(10**13, 10**14, count))).cast(pl.String),
        index=0,
    )
    return flows.select(pl.col(name).cast(dtype) for name, dtype in (RECORD_COLUMNS | FLOW_COLUMNS).items())


def _endpoint(end: str, address: ArrayLike | str, count: int) -> tuple[pl.Expr, pl.Expr]:
    text = pl.lit(address if isinstance(address, str) else dotted(np.broadcast_to(address, count)))
    return text.alias(f"{end}_ip"), text.str.starts_with("10.").alias(f"{end}_local")


def written_at() -> pl.Expr:
    """Zeek writes a flow once it has been closed or idle for a while, so logs are out of start order."""
    wait = (
        pl.when(pl.col("service") == "dns")
        .then(10)
        .when(pl.col("protocol") != "tcp")
        .then(60)
        .when(pl.col("state") == "S1")
        .then(300)
        .otherwise(5)
    )
    return pl.col("time") + pl.col("duration") + wait


def in_log_order(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    flows = pl.concat(parts).sort(written_at(), maintain_order=True)
    return flows.with_columns(index=pl.int_range(pl.len()))
