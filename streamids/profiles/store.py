"""Every site's profiles, within a memory budget.

Recent records are open: each has its own row, so that any name or reply can join it, in whatever order
they arrive. When they outgrow their share, the oldest are closed: joined for good, and rolled up.
"""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, Self

import polars as pl

from streamids.errors import StreamidsError
from streamids.profiles import retention
from streamids.profiles.activity import Activity
from streamids.profiles.census import Census, WholeSite
from streamids.profiles.domains import popular_domains
from streamids.profiles.naming import with_domains
from streamids.profiles.profile import Profile
from streamids.profiles.segments import Segment, categorical, frames, row_count, segments_of
from streamids.profiles.settings import ProfileSettings
from streamids.profiles.tables import CONNECTIONS, DAY, NAMES, connection_rows, name_rows

# Measured at the peak of a search, which holds each row several times over.
_BYTES_PER_ROW = 600
# Each table's share of the budget, when open and when closed.
_SHARES = {"flows": (0.35, 0.35), "names": (0.2, 0.1)}
_SEGMENTS_PER_SHARE = 8
# Expiry costs a search, so it waits for a few days' worth.
_DAYS_OF_GRACE = 2
_MOST_PENDING_FRAMES = 256
# Times that lie more than a week apart come from another clock. The largest few such spans are searched.
_MOST_CLOCKS = 4


class _Table:
    def __init__(self, name: str, rows: float) -> None:
        self.schema = CONNECTIONS if name == "flows" else NAMES
        self._rows_of: Callable[[pl.DataFrame], pl.DataFrame] = (
            connection_rows if name == "flows" else name_rows
        )
        self.most_open, self.most_closed = (int(rows * share) for share in _SHARES[name])
        self.segment_rows = self.most_open // _SEGMENTS_PER_SHARE
        self.closed: list[Segment] = []
        self.open: list[Segment] = []
        self.unsealed = self.schema.to_frame()
        self._pending: list[pl.DataFrame] = []
        self._pending_rows = 0

    def add(self, frame: pl.DataFrame) -> None:
        self._pending = [*self._pending, frame]
        self._pending_rows += frame.height
        is_full = self.unsealed.height + self._pending_rows >= self.segment_rows
        if is_full or len(self._pending) >= _MOST_PENDING_FRAMES:
            self.settle()

    def settle(self) -> None:
        """Converting costs about the same for one row as for thousands, so it waits until it is needed."""
        if not self._pending:
            return
        rows = pl.concat([self.unsealed, self._rows_of(pl.concat(self._pending))], rechunk=True)
        whole = rows.height - rows.height % self.segment_rows
        self.open = self.open + self.split(rows.head(whole))
        self.unsealed, self._pending, self._pending_rows = rows.slice(whole), [], 0

    def split(self, rows: pl.DataFrame) -> list[Segment]:
        return segments_of(rows, self.schema, self.segment_rows) if rows.height else []

    def read(self, text: pl.Categorical) -> pl.DataFrame:
        self.settle()
        return categorical(chain(frames(self.closed + self.open), [self.unsealed]), self.schema, text)

    def oldest_open(self) -> list[Segment]:
        """Takes out the half that is to be closed."""
        half = len(self.open) - _SEGMENTS_PER_SHARE // 2
        oldest, self.open = self.open[:half], self.open[half:]
        return oldest

    def expire(self) -> None:
        current, start = retention.is_current(self.read(_new_text())), 0
        kept: list[list[Segment]] = [[], []]
        for place, segment in enumerate(self.closed + self.open):
            wanted, start = current.slice(start, segment.rows), start + segment.rows
            left = [segment] if wanted.all() else self.split(next(frames([segment])).filter(wanted))
            kept[place >= len(self.closed)] += left
        (self.closed, self.open), self.unsealed = kept, self.unsealed.filter(current.slice(start))


class Profiles:
    def __init__(self, settings: ProfileSettings) -> None:
        self._popular_file = settings.popular_domains
        if self._popular_file:
            popular_domains(self._popular_file)
        rows = settings.profile_memory * 2**20 / _BYTES_PER_ROW
        self._tables = {name: _Table(name, rows) for name in _SHARES}
        self._flows, self._names = self._tables.values()
        self._days: list[int] = []
        self._latest_flow = 0.0
        self.others: Sequence[Census] | None = None
        """The latest census of each other partition, if the hosts are spread over several."""
        self.partition = 0

    def add(self, activity: Activity) -> bool:
        """Return whether any rows were closed. Follow it with `trim` when `needs_trimming`."""
        frame = activity.frame
        if frame.is_empty():
            return False
        origin = [
            pl.Series("site", [activity.site or ""]),
            pl.Series("topic", [activity.topic]),
            pl.Series("partition", [activity.partition], pl.Int32),
        ]
        table = self._tables[activity.table]
        table.add(frame.hstack([column.new_from_index(0, frame.height) for column in origin]))
        middle = frame["time"][frame.height // 2]
        if activity.table == "flows" and middle is not None:
            self._latest_flow = middle
            if (day := int(middle // DAY)) not in self._days:
                self._days = [*self._days, day]
        if row_count(table.open) <= table.most_open:
            return False
        roll_up = self._rolled_up_flows if table is self._flows else self._rolled_up_names
        table.closed = table.closed + table.split(roll_up(table.oldest_open()))
        return True

    @property
    def needs_trimming(self) -> bool:
        return self._spans_too_long or any(map(_is_over_budget, self._tables.values()))

    @property
    def segment_names(self) -> list[str]:
        return [each.name for table in self._tables.values() for each in table.closed + table.open]

    def trim(self) -> None:
        """Drop what is too old, and what there is no room for."""
        if self._spans_too_long:
            self._days = self._days[-retention.KEPT_DAYS :]
            for table in self._tables.values():
                table.expire()
        # Going well under the budget makes this rare, as it writes every closed segment again.
        if _is_over_budget(flows := self._flows):
            rows = self._rolled_up_flows(flows.closed)
            flows.closed = flows.split(retention.most_memorable_connections(rows, flows.most_closed // 2))
        if _is_over_budget(names := self._names):
            rows = self._rolled_up_names(names.closed)
            names.closed = names.split(retention.most_memorable_names(rows, names.most_closed // 2))

    def by_site(self) -> Iterator[Profile]:
        """A site has one profile, or one for each of its sensors' clocks where those are weeks apart."""
        text = _new_text()
        for whole, connections, names in self._sites(self._flows.read(text), self._names.read(text)):
            spans = _spans(pl.concat([connections["time"], names["time"]]), whole)
            for clock, span in enumerate(spans):
                within = pl.col("time").is_between(*span) if len(spans) > 1 else pl.lit(True)
                yield self._profile(
                    replace(whole, clock=clock), connections.filter(within), names.filter(within)
                )

    def copy(self) -> Self:
        """One that another thread can read while this one grows. They share their rows."""
        twin = copy.copy(self)
        twin._tables = {name: copy.copy(table) for name, table in self._tables.items()}
        twin._flows, twin._names = twin._tables.values()
        return twin

    def status(self) -> dict[str, int]:
        tables = self._tables.values()
        return {
            "open_rows": sum(row_count(table.open) + table.unsealed.height for table in tables),
            "closed_rows": sum(row_count(table.closed) for table in tables),
        }

    def dump(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        """The state as JSON values, and the segments that it names."""
        state: dict[str, Any] = {"days": self._days, "latest_flow": self._latest_flow}
        segments: dict[str, bytes] = {}
        for name, table in self._tables.items():
            table.settle()
            parts = {"closed": table.closed, "open": table.open, "unsealed": [Segment.of(table.unsealed)]}
            state[name] = {part: [each[:2] for each in listed] for part, listed in parts.items()}
            segments |= {each.name: each.data for listed in parts.values() for each in listed}
        return state, segments

    def restore(self, state: Mapping[str, Any], segments: Mapping[str, bytes]) -> None:
        def listed(entries: Sequence[Sequence[Any]]) -> list[Segment]:
            if absent := [name for name, _ in entries if name not in segments]:
                raise StreamidsError(f"the profile segment {absent[0]} is missing")
            return [Segment(name, rows, segments[name]) for name, rows in entries]

        self._days, self._latest_flow = state["days"], state["latest_flow"]
        for name, table in self._tables.items():
            table.closed, table.open = listed(state[name]["closed"]), listed(state[name]["open"])
            [table.unsealed] = frames(listed(state[name]["unsealed"]))

    @property
    def _spans_too_long(self) -> bool:
        return len(self._days) > retention.KEPT_DAYS + _DAYS_OF_GRACE

    def _sites(
        self, connections: pl.DataFrame, names: pl.DataFrame
    ) -> Iterator[tuple[WholeSite, pl.DataFrame, pl.DataFrame]]:
        elsewhere = {site for census in self.others or () for site, _ in census}
        for site in sorted({*connections["site"].unique(), *names["site"].unique(), *elsewhere}):
            whole = WholeSite(site, self.others, self.partition == 0)
            yield whole, connections.filter(site=site), names.filter(site=site)

    def _profile(self, whole: WholeSite, connections: pl.DataFrame, names: pl.DataFrame) -> Profile:
        return Profile.of(whole, connections, names, popular_domains(self._popular_file))

    def _rolled_up_flows(self, segments: list[Segment]) -> pl.DataFrame:
        text = _new_text()
        sites = self._sites(categorical(frames(segments), CONNECTIONS, text), self._names.read(text))
        return pl.concat(retention.rolled_up_connections(self._profile(*site).connections) for site in sites)

    def _rolled_up_names(self, segments: list[Segment]) -> pl.DataFrame:
        rows = categorical(frames(segments), NAMES, _new_text())
        rows = with_domains(rows, popular_domains(self._popular_file))
        return pl.concat(
            retention.rolled_up_names(site, self._latest_flow) for site in rows.partition_by("site")
        )


def _is_over_budget(table: _Table) -> bool:
    return row_count(table.closed) > table.most_closed


def _new_text() -> pl.Categorical:
    """Its own dictionary, which is freed with the frames that use it."""
    return pl.Categorical(pl.Categories.random())


def _spans(times: pl.Series, whole: WholeSite) -> list[tuple[float, float]]:
    days = whole.rows("days", (times // DAY).alias("day").value_counts()).sort("day")
    clock = (pl.col("day").diff() > retention.KEPT_DAYS).fill_null(False).cum_sum().alias("clock")
    spans = days.group_by(clock).agg(
        pl.col("count").sum(), first=pl.col("day").min() * DAY, last=(pl.col("day").max() + 1) * DAY
    )
    return spans.sort("count", "first", descending=True).head(_MOST_CLOCKS).select("first", "last").rows()
