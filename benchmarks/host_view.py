"""How long the console takes to answer, with a synthetic week of 2,000 hosts and a full queue.

Kafka and the browser are left out. Each time is the median of five.
"""

import statistics
import time

import orjson
import polars as pl

from streamids.features.settings import FeatureSettings
from streamids.profiles.activity import Activity, of_names, of_open_connections
from streamids.profiles.settings import ProfileSettings
from streamids.profiles.store import Profiles
from streamids.synthetic.scenarios import compromised_office
from streamids.web import views
from streamids.web.picture import Picture
from streamids.web.queue import MOST_ALERTS
from tests.web.inputs import alert


def a_week():
    traffic, _ = compromised_office()
    store = Profiles(ProfileSettings())
    for piece in traffic.pieces(3600):
        tables = {
            "names": of_names(piece.names),
            "flows": of_open_connections(piece.flows, FeatureSettings()),
        }
        for table, frame in tables.items():
            store.add(Activity(None, "flows", 0, table, frame))
            if store.needs_trimming:
                store.trim()
    print(f"{traffic.flows.height:,} flows and {traffic.named.height:,} names; kept: {store.status()}\n")
    return store


def row(name, work):
    spent = []
    for _ in range(5):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        spent.append((time.perf_counter() - wall, time.process_time() - cpu))
    wall, cpu = map(statistics.median, zip(*spent, strict=True))
    print(f"| {name} | {wall:.2f} | {cpu:.2f} |", flush=True)


def main():
    store, picture, first = a_week(), Picture(), alert()
    for number in range(MOST_ALERTS):
        picture.queue.add(first | {"id": f"alert-{number}"})
    print("| | seconds | CPU seconds |\n|---|---|---|")
    row(
        "Joining the week, which `streamids host` waits for",
        lambda: [each.lookups for each in store.by_site()],
    )
    picture.profiles = list(store.by_site())
    rows = picture.profiles[0].connections
    clients = rows["client"].value_counts(sort=True)["client"]
    subjects = {
        "a desk": clients[1000],
        "the busiest client": clients[0],
        "the busiest server": rows["server"].mode()[0],
        "the busiest domain": rows.filter(pl.col("standing") == "popular")["peer"].mode()[0],
    }
    for name, subject in subjects.items():
        row(f"Host view of {name}", lambda each=subject: orjson.dumps(views.host(picture, {"address": each})))
    row("The queue and its totals", lambda: (views.alerts(picture, {}), picture.totals()))


if __name__ == "__main__":
    main()
