"""What a batch tells the profile stage: a few columns of its flows, and its names."""

import io
from typing import Literal, NamedTuple

import orjson
import polars as pl

from streamids.errors import StreamidsError
from streamids.features.settings import FeatureSettings
from streamids.features.traits import CATEGORIES, Keys, TraitReader
from streamids.formats.records import FLOW_COLUMNS, NAME_COLUMNS

VERSION = 1
_LONGEST_NAME, _MOST_ANSWERS = 253, 32

Table = Literal["flows", "names"]
DIRECTION = pl.Enum([name for name in CATEGORIES["direction"] if name])
_FROM_SENSOR = (
    *("time", "duration", "src_ip", "src_port", "dst_ip", "dst_port", "protocol"),
    *("src_bytes", "dst_bytes", "src_packets", "tcp_flags"),
)
SCHEMAS = {
    "flows": pl.Schema(
        {name: FLOW_COLUMNS[name] for name in _FROM_SENSOR}
        | {"direction": DIRECTION, "failed": pl.Boolean(), "reply": pl.Boolean()}
        | {"sensor_id": pl.String(), "offset": pl.Int64(), "part": pl.Int32()}
        | {"score": pl.Float32(), "threshold": pl.Float32()}
    ),
    "names": pl.Schema({name: kind for name, kind in NAME_COLUMNS.items() if name != "index"}),
}


class Activity(NamedTuple):
    site: str | None
    topic: str
    partition: int
    table: Table
    frame: pl.DataFrame
    is_backlog: bool = False
    """More input was waiting behind it."""
    last_offset: int | None = None
    """Of the batch that it came from."""
    partitions: int = 1
    """Of the profile stage, when it was routed."""


def of_flows(scored: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([scored[name] for name in SCHEMAS["flows"]])


def of_open_connections(frame: pl.DataFrame, settings: FeatureSettings) -> pl.DataFrame:
    """Interim reports have no verdict, so their offset and score are null."""
    traits = TraitReader(settings).read(frame)
    keys = Keys(*traits.keys)
    direction = pl.Series(CATEGORIES["direction"], dtype=DIRECTION).gather(traits.codes["direction"])
    known = frame.select(_FROM_SENSOR).with_columns(
        direction=direction, failed=pl.Series(keys.failed > 0), reply=pl.Series(keys.reply > 0)
    )
    return known.match_to_schema(SCHEMAS["flows"], missing_columns="insert")


def of_names(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.select(SCHEMAS["names"].names()).with_columns(
        pl.col("name").str.tail(_LONGEST_NAME), pl.col("answers").list.head(_MOST_ANSWERS)
    )


def encode(activity: Activity) -> bytes:
    """A message for `internal.activity`: a line of JSON, then an Arrow IPC stream."""
    header = {"version": VERSION, **activity._asdict()}
    frame = header.pop("frame")
    sink = io.BytesIO()
    # Older levels convert strings on Polars' thread pool, where they would wait behind a search.
    frame.write_ipc_stream(sink, compression="zstd", compat_level=pl.CompatLevel.newest())
    return orjson.dumps(header) + b"\n" + sink.getvalue()


def decode(message: bytes) -> Activity:
    line, _, body = message.partition(b"\n")
    try:
        header = orjson.loads(line)
        if header.pop("version") > VERSION:
            raise StreamidsError("A newer streamids wrote to internal.activity, so upgrade this one.")
        activity = Activity(**header, frame=pl.read_ipc_stream(io.BytesIO(body)))
        return activity._replace(frame=activity.frame.match_to_schema(SCHEMAS[activity.table]))
    except (KeyError, TypeError, AttributeError, OSError, pl.exceptions.PolarsError) as error:
        raise ValueError("it is not a summary of activity") from error
