"""Contact with a listed address, network or domain. https://attack.mitre.org/techniques/T1071/

Weakness: it is as good as the list. A listed address that only probes the site, and gets no answer, is not
reported.
"""

from collections.abc import Iterator, Sequence

import polars as pl

from streamids.alerts.finding import Technique
from streamids.findings.indicator_files import Indicators
from streamids.findings.lookups import flows_of
from streamids.findings.matching import listed_addresses, listed_names
from streamids.findings.peers import rows_of
from streamids.findings.suspect import Suspect, conversation, flow_count
from streamids.findings.words import counted
from streamids.profiles.profile import Profile

_CALLED = Technique(id="T1071", name="Application Layer Protocol")
_CALLED_BY = Technique(id="T1133", name="External Remote Services")
_KEYS = ["client", "peer"]


def contacts(profile: Profile, lists: Sequence[Indicators]) -> Iterator[Suspect]:
    if not lists:
        return
    rows = profile.connections.filter(pl.col("standing") != "relayed")
    addresses = listed_addresses(pl.concat([rows["server"], rows["client"]]), lists)
    names = listed_names(pl.concat([rows["name"], profile.names["name"]]), lists)
    called = pl.concat(
        [
            rows.join(addresses, left_on="server", right_on="value"),
            rows.join(names, left_on="name", right_on="value"),
        ]
    ).unique(["client", "client_port", "server", "port", "time"], keep="first")
    for each, own in _grouped(called, _KEYS):
        answered = own["failed"].sum() < flow_count(own)
        did = f"made {counted(flow_count(own), 'connection' if answered else 'unanswered connection')} to"
        yield _suspect(each["client"], each["peer"], did, 80 if answered else 70, _CALLED, own)

    callers = rows.filter(pl.col("failed") < pl.col("flows"), direction="inbound")
    for each, own in _grouped(
        callers.join(addresses, left_on="client", right_on="value"), ["client", "server"]
    ):
        did = f"was answered in {counted(flow_count(own), 'connection')} by"
        yield _suspect(each["client"], each["server"], did, 45, _CALLED_BY, own)

    # A name that was looked up and never reached: blocked, dead, or served over DNS itself.
    asked = profile.lookups.join(names, left_on="name", right_on="value").with_columns(peer="domain")
    groups = _grouped(asked.join(called, _KEYS, "anti"), _KEYS)
    for (each, own), flows in zip(groups, flows_of(profile, [own for _, own in groups]), strict=True):
        yield _suspect(each["client"], each["peer"], "looked up", 65, _CALLED, flows, own)


def _grouped(rows: pl.DataFrame, keys: list[str]) -> list[tuple[dict[str, str], pl.DataFrame]]:
    found = rows.select(keys).unique()
    return list(zip(found.iter_rows(named=True), rows_of(rows, found, keys), strict=True))


def _suspect(
    host: str,
    peer: str,
    did: str,
    risk: int,
    technique: Technique,
    connections: pl.DataFrame,
    lookups: pl.DataFrame | None = None,
) -> Suspect:
    rows = connections if lookups is None else lookups
    indicator, source = rows.select("indicator", "source").sort("indicator").row(0)
    return Suspect(
        kind="indicator",
        about=conversation(host, peer),
        host=host,
        peer=peer,
        risk=risk,
        title=f"Listed contact from {host} to {peer}",
        summary=f"{host} {did} {peer}; {indicator} is listed in {source}.",
        technique=technique,
        evidence={
            "contacts": flow_count(rows),
            "indicators": rows["indicator"].n_unique(),
        },
        connections=connections,
        lookups=lookups,
    )
