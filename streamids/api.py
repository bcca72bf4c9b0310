"""streamids for notebooks and programs: read flows, feed a detector, get verdicts, metrics and alerts."""

import difflib
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeVar, get_origin, runtime_checkable

import numpy as np
import orjson
import polars as pl
from pydantic import ValidationError

from streamids.atomic import write_atomically
from streamids.detectors.registry import EVALUATE_ONLY
from streamids.errors import StreamidsError
from streamids.evaluation.comparison import training_blocks
from streamids.evaluation.run import FileRun
from streamids.evaluation.summary import summarise
from streamids.formats.catalogue import TABLE
from streamids.formats.dialect import SAMPLE_ROWS
from streamids.formats.files import read_files
from streamids.formats.messages import MessageParser
from streamids.formats.printing import printed
from streamids.formats.records import Parsed, Records, Reject
from streamids.formats.settings import FormatSettings
from streamids.formats.shapes import Unusable, flatten
from streamids.pipeline.settings import StreamSettings
from streamids.settings import Settings

_BATCH = 20_000

_VERDICT = pl.Schema(
    {
        "offset": pl.Int64(),
        "score": pl.Float32(),
        "threshold": pl.Float32(),
        "anomaly": pl.Boolean(),
        "warming_up": pl.Boolean(),
        "likely_class": pl.String(),
    }
)

Group = TypeVar("Group", bound=Settings)


@runtime_checkable
class PandasFrame(Protocol):
    @property
    def iloc(self) -> Any: ...


Flows = pl.DataFrame | PandasFrame | Iterable[Mapping[str, Any]]


def read(*files: str | PathLike[str], **settings: Any) -> pl.DataFrame:
    """The flows in the files, as `streamids read` gives them. Bad rows are left out, with a warning."""
    chunks = list(read_chunks(*files, **settings))
    return pl.concat(chunks, how="diagonal_relaxed") if chunks else pl.DataFrame()


def read_chunks(*files: str | PathLike[str], **settings: Any) -> Iterator[pl.DataFrame]:
    """As `read`, some thousands of flows at a time, so that memory stays flat."""
    for parsed in read_files(
        [Path(file).expanduser() for file in files], _settings(FormatSettings, settings)
    ):
        _warn(parsed.rejects)
        if parsed.records:
            frames = [printed(records.frame) for records in parsed.records]
            order = pl.concat(records.frame["index"] for records in parsed.records).arg_sort()
            yield frames[0] if len(frames) == 1 else pl.concat(frames, how="diagonal_relaxed")[order]


class _EndlessRun(FileRun):
    def alerts_so_far(self) -> Iterable[dict[str, Any]]:
        self._search()
        self._keep(self._grouper.flush())
        return self.alerts.values()


class Detector:
    """One stream through the pipeline that the worker runs. Settings are the command line's, as keywords."""

    def __init__(self, detector: str | None = None, **settings: Any) -> None:
        self._settings = _settings(StreamSettings, {"detector": detector, **settings})
        self._run = _EndlessRun(self._settings)
        self._parser: MessageParser | None = None
        self._fed = 0

    @property
    def frozen(self) -> bool:
        """Set it to score without learning."""
        return self._run.stream.frozen

    @frozen.setter
    def frozen(self, frozen: bool) -> None:
        self._run.stream.frozen = frozen

    def feed(self, flows: Flows) -> pl.DataFrame:
        """Test the flows and then train on them. Return a verdict for each row, in order.

        A row that is no flow has nulls, and a bad one also gives a warning. How the flows are cut
        into calls changes no verdict.
        """
        parts = [_VERDICT.to_frame()]
        for lines in _json_lines(flows):
            offsets = np.arange(self._fed, self._fed + len(lines))
            parsed = self._parse(lines)
            verdicts = self._run.process(_moved(parsed, self._fed)).verdicts
            self._fed += len(lines)
            found = verdicts.select(_VERDICT.names()) if verdicts.height else _VERDICT.to_frame()
            if not found["offset"].is_unique().all():
                # A row that wraps several flows gets the verdict of the most unusual.
                found = found.sort("offset", "score").unique("offset", keep="last", maintain_order=True)
            if found.height < len(lines):
                found = pl.DataFrame({"offset": offsets}).join(found, "offset", "left", maintain_order="left")
            parts.append(found)
        return pl.concat(parts).rename({"likely_class": "attack_class"})

    def train(self, flows: Flows) -> None:
        """Learn from flows that get no verdicts and count in no metric, as `evaluate --train` does."""
        for records in training_blocks(map(self._parse, _json_lines(flows))):
            self._run.stream.fit(records)

    def metrics(self) -> dict[str, Any]:
        """Counts and, where flows had labels, quality so far: the summary of `streamids scan --json`."""
        return summarise(self._run.stream.report(), self.alerts())

    def alerts(self) -> list[dict[str, Any]]:
        """The alerts so far, the riskiest first."""
        return sorted(self._run.alerts_so_far(), key=lambda alert: -alert["risk"])

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model, for `Detector(name, model=path)` or any command's `--model`."""
        if self._settings.detection.detector in EVALUATE_ONLY:
            raise StreamidsError(
                f"{self._settings.detection.detector} is for comparison, and cannot be saved"
            )
        write_atomically(Path(path).expanduser(), self._run.stream.dump())

    def _parse(self, lines: list[bytes]) -> Parsed:
        parser = self._parser or _parser_for(lines, self._settings.formats)
        parsed = parser.parse(lines)
        if parsed.records or parsed.names is not None:
            self._parser = parser
        _warn(parsed.rejects)
        return parsed


def _settings(group: type[Group], given: Mapping[str, Any]) -> Group:
    known: list[str] = []

    def nested(group: type[Settings]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for name, field in group.model_fields.items():
            kind, value = field.annotation, given.get(name)
            if isinstance(kind, type) and issubclass(kind, Settings):
                values[name] = nested(kind)
                continue
            known.append(name)
            if value is not None:
                values[name] = (
                    (value,) if get_origin(kind) is tuple and isinstance(value, str | PathLike) else value
                )
        return values

    values = nested(group)
    for name in given.keys() - known:
        hint = "".join(f"; did you mean {close!r}?" for close in difflib.get_close_matches(name, known, n=1))
        raise StreamidsError(f"unknown setting {name!r}{hint}")
    try:
        return group.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        where = [f"{name}: " for name in problem["loc"] if name in known]
        raise StreamidsError("".join(where) + problem["msg"].removeprefix("Value error, ")) from None


def _json_lines(flows: Flows) -> Iterator[list[bytes]]:
    """Whatever the container, the rows are read as a worker reads messages."""
    if isinstance(flows, pl.DataFrame):
        for frame in flows.iter_slices(_BATCH):
            yield frame.write_ndjson().encode().split(b"\n")[:-1]
    elif isinstance(flows, PandasFrame):
        for start in range(0, len(flows.iloc[:]), _BATCH):
            text = flows.iloc[start : start + _BATCH].to_json(
                orient="records", lines=True, date_format="iso", date_unit="us", double_precision=15
            )
            yield text.encode().splitlines()
    elif isinstance(flows, str | bytes | PathLike | Mapping):
        raise StreamidsError("give a data frame or a list of records; `streamids.read` makes one of a file")
    else:
        rows = iter(flows)
        while batch := list(islice(rows, _BATCH)):
            yield [orjson.dumps(row, default=str, option=orjson.OPT_SERIALIZE_NUMPY) for row in batch]


def _parser_for(lines: list[bytes], settings: FormatSettings) -> MessageParser:
    """Rows that no sensor claims are a table of the user's own."""
    try:
        sample = [flatten(row) for row in map(orjson.loads, lines[:SAMPLE_ROWS]) if isinstance(row, dict)]
    except Unusable as error:
        raise StreamidsError(str(error)) from None
    if not sample:
        raise StreamidsError("each record must be a dictionary of column names and values")
    parser = MessageParser(settings)
    if not settings.format and not any(map(parser.reader.claims, lines[:SAMPLE_ROWS])):
        parser = MessageParser(settings.model_copy(update={"format": TABLE}))
    if parser.reader.infers_tables:
        parser.reader.prime(sample)
    return parser


def _moved(parsed: Parsed, by: int) -> Parsed:
    moved = [Records(one.layout, one.frame.with_columns(one.frame["index"] + by)) for one in parsed.records]
    return replace(parsed, records=moved)


def _warn(rejects: Sequence[Reject]) -> None:
    if rejects:
        first = rejects[0]
        where = f"{first.file}:{first.index}: " if first.file else ""
        warnings.warn(
            f"{len(rejects):,} bad rows were left out; the first: {where}{first.cause}", stacklevel=4
        )
