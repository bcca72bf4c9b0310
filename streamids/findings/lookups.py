"""The flows behind DNS look-ups, which give a finding its samples."""

import polars as pl

from streamids.findings.peers import rows_of
from streamids.profiles.naming import DNS_PORT, SOCKETS
from streamids.profiles.profile import Profile
from streamids.profiles.tables import MINUTE


def flows_of(profile: Profile, lookups: list[pl.DataFrame]) -> list[pl.DataFrame]:
    if not lookups:
        return []
    asked = pl.concat(each.select(*SOCKETS, asked="time", group=place) for place, each in enumerate(lookups))
    flows = profile.connections.filter(
        pl.col("client").is_in(asked["client"].unique().implode()), port=DNS_PORT
    )
    during = pl.col("asked").is_between(pl.col("time") - MINUTE, pl.col("end") + MINUTE)
    flows = flows.join(asked, SOCKETS).filter(during).unique(["group", *SOCKETS, "time"])
    return rows_of(flows, pl.select(group=pl.int_range(len(lookups), dtype=pl.Int32)), ["group"])
