"""Small frames of flows, and their features in natural units."""

import polars as pl

from streamids.features.catalogue import NUMERIC
from streamids.features.flow import FlowFeatures
from streamids.features.settings import FeatureSettings
from streamids.formats.records import FLOW_COLUMNS

NOON = 1_700_000_000.0
_WEB_REQUEST = {
    "time": NOON,
    "src_ip": "10.0.0.5",
    "src_port": 50000,
    "dst_ip": "198.51.100.7",
    "dst_port": 443,
    "protocol": "tcp",
    "duration": 0.0,
    "src_bytes": 1000,
    "dst_bytes": 4000,
    "src_packets": 10,
    "dst_packets": 8,
    "state": "SF",
}
UNANSWERED = {"state": "S0", "src_bytes": 60, "src_packets": 1, "dst_bytes": 0, "dst_packets": 0}
ONE_WAY = {"state": None, "dst_bytes": None, "dst_packets": None}


def flows(**columns):
    """Web requests, but for the columns given. A single value holds for every flow."""
    given = dict.fromkeys(FLOW_COLUMNS) | _WEB_REQUEST | columns
    height = max((len(value) for value in given.values() if _is_column(value)), default=1)
    lists = {name: list(value) if _is_column(value) else [value] * height for name, value in given.items()}
    return pl.DataFrame(lists, FLOW_COLUMNS, strict=False)


def features(*frames, **settings):
    derived = FlowFeatures(FeatureSettings(**settings)).derive(pl.concat(frames))
    return derived.with_columns(
        (pl.col(name).cast(pl.Float64).exp() - 1) * unit for name, (_, unit) in NUMERIC.items() if unit
    )


def _is_column(value):
    return hasattr(value, "__len__") and not isinstance(value, str)
