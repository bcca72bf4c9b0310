"""Every site's profiles, within a memory budget.

Recent records are open: each has its own row, so that any name or reply can join it, in whatever order
they arrive. When they outgrow their share, the oldest are closed: joined for good, and rolled up.
"""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

import polars as pl

from streamids.profiles import retention
from streamids.profiles.activity import Activity
from streamids.profiles.census import Census, WholeSite
from streamids.profiles.domains import popular_domains
from streamids.profiles.naming import with_domains
from streamids.profiles.profile import Profile
from streamids.profiles.segments import SegmentedTable, row_count
from streamids.profiles.settings import ProfileSettings
from streamids.profiles.tables import CONNECTIONS, DAY, NAMES, connection_rows, name_rows

# Measured at the peak of a search, which holds each row several times over.
_BYTES_PER_ROW = 550
# Each table's share of the budget. Half of that is for open rows, and half for closed ones.
_FLOW_SHARE, _NAME_SHARE = 0.64, 0.36
# Trimming costs a search, so a table that will soon need it is trimmed along with the other.
_NEARLY_FULL = 0.85
# Expiry costs a search, so it waits for a few days' worth.
_DAYS_OF_GRACE = 2
# Times that lie more than a week apart come from another clock. The largest few such spans are searched.
_MOST_CLOCKS = 4


class Profiles:
    def __init__(self, settings: ProfileSettings) -> None:
        self._settings = settings
        if settings.popular_domains:
            popular_domains(settings.popular_domains)
        rows = settings.profile_memory * 2**20 / _BYTES_PER_ROW
        self._text, self._most_texts = _new_text(), int(rows / 4)
        self._flows = SegmentedTable(CONNECTIONS, connection_rows, self._text, int(rows * _FLOW_SHARE / 2))
        self._names = SegmentedTable(NAMES, name_rows, self._text, int(rows * _NAME_SHARE / 2))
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
        if row_count(table.open) <= table.most_rows:
            return False
        table.closed = table.closed + table.split(self._rolled_up(table, table.take_oldest_open()))
        self._drop_unused_texts()
        return True

    @property
    def needs_trimming(self) -> bool:
        return self._spans_too_long or any(_fullness(table) > 1 for table in self._tables.values())

    def trim(self) -> None:
        """Drop what is too old, and what there is no room for."""
        if self._spans_too_long:
            self._days = self._days[-retention.KEPT_DAYS :]
            for table in self._tables.values():
                table.keep(retention.is_current(table.read()))
        # Going well under the budget makes this rare, as it costs a search and writes every closed segment.
        for table, most_memorable in (
            (self._flows, retention.most_memorable_connections),
            (self._names, retention.most_memorable_names),
        ):
            if _fullness(table) > _NEARLY_FULL:
                rows = self._rolled_up(table, table.rows_in(table.closed))
                table.closed = table.split(most_memorable(rows, table.most_rows // 2))
        self._drop_unused_texts()

    def by_site(self) -> Iterator[Profile]:
        """A site has one profile, or one for each of its sensors' clocks where those are weeks apart."""
        for whole, connections, names in self._sites(self._flows.read()):
            spans = _spans(pl.concat([connections["time"], names["time"]]), whole)
            for clock, span in enumerate(spans):
                within = pl.col("time").is_between(*span) if len(spans) > 1 else pl.lit(True)
                yield self._profile(
                    replace(whole, clock=clock), connections.filter(within), names.filter(within)
                )

    def copy(self) -> Self:
        """One that another thread can read while this one grows. They share their rows."""
        twin = copy.copy(self)
        twin._flows, twin._names = copy.copy(self._flows), copy.copy(self._names)
        return twin

    def divided(self, route: Callable[[pl.DataFrame], Mapping[int, pl.DataFrame]]) -> dict[int, Self]:
        """New stores, each of the rows that `route` gives one number."""
        stores: dict[int, Self] = {}
        for name, table in self._tables.items():
            nothing = table.rows_in([])
            closed, still_open = map(route, table.parts())
            for number in {*closed, *still_open}:
                store = stores.setdefault(number, type(self)(self._settings))
                store._days, store._latest_flow = self._days, self._latest_flow
                store._tables[name].put_before(closed.get(number, nothing), still_open.get(number, nothing))
        return stores

    def absorb(self, other: Self) -> None:
        """Take its rows as older than these."""
        for name, table in self._tables.items():
            table.put_before(*other._tables[name].parts())
        self._days = list(dict.fromkeys([*other._days, *self._days]))
        self._latest_flow = self._latest_flow or other._latest_flow

    def status(self) -> dict[str, int]:
        tables = self._tables.values()
        return {
            "open_rows": sum(table.open_rows for table in tables),
            "closed_rows": sum(row_count(table.closed) for table in tables),
        }

    def dump(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        """The state as JSON values, and the segments that it names."""
        (flows, of_flows), (names, of_names) = self._flows.dump(), self._names.dump()
        state = {"days": self._days, "latest_flow": self._latest_flow, "flows": flows, "names": names}
        return state, of_flows | of_names

    def restore(self, state: Mapping[str, Any], segments: Mapping[str, bytes]) -> None:
        self._days, self._latest_flow = state["days"], state["latest_flow"]
        for name, table in self._tables.items():
            table.restore(state[name], segments)

    @property
    def _tables(self) -> dict[str, SegmentedTable]:
        return {"flows": self._flows, "names": self._names}

    @property
    def _spans_too_long(self) -> bool:
        return len(self._days) > retention.KEPT_DAYS + _DAYS_OF_GRACE

    def _sites(self, connections: pl.DataFrame) -> Iterator[tuple[WholeSite, pl.DataFrame, pl.DataFrame]]:
        names = self._names.read()
        elsewhere = {site for census in self.others or () for site, _ in census}
        for site in sorted({*connections["site"].unique(), *names["site"].unique(), *elsewhere}):
            whole = WholeSite(site, self.others, self.partition)
            yield whole, connections.filter(site=site), names.filter(site=site)

    def _profile(self, whole: WholeSite, connections: pl.DataFrame, names: pl.DataFrame) -> Profile:
        return Profile.of(whole, connections, names.rechunk(), self._settings.popular_domains)

    def _rolled_up(self, table: SegmentedTable, rows: pl.DataFrame) -> pl.DataFrame:
        if table is self._flows:
            profiles = (self._profile(*site) for site in self._sites(rows))
            return pl.concat(retention.rolled_up_connections(each.connections) for each in profiles)
        sites = with_domains(rows, self._settings.popular_domains).partition_by("site")
        return pl.concat(retention.rolled_up_names(site, self._latest_flow) for site in sites)

    def _drop_unused_texts(self) -> None:
        """A dictionary only grows, so the rows move to a new one when it has doubled."""
        if self._has_more_texts_than(self._most_texts):
            self._text = _new_text()
            for table in self._tables.values():
                table.recode(self._text)
            while self._has_more_texts_than(self._most_texts // 2):
                self._most_texts *= 2

    def _has_more_texts_than(self, count: int) -> bool:
        """Their codes count from 0. Polars can count them only by listing them all."""
        with suppress(IndexError):
            return self._text.categories[count] is not None
        return False


def _fullness(table: SegmentedTable) -> float:
    return row_count(table.closed) / table.most_rows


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
