"""A synthetic week in one worker, and how long the next takes to carry on from it."""

import signal
import time

from benchmarks.speed.office import Office
from benchmarks.tables import figure, megabytes
from streamids.synthetic import attacks
from streamids.synthetic.zeek import zeek_lines

HOSTS = 2000


def _wait_for_take_over(rig, run, successor, at):
    """Until it holds every stage, and new flows have passed through them. A flood reaches the alert stage."""
    summaries = run.groups["alert"].end()
    rig.fill(run.topic, zeek_lines(attacks.flood("10.0.0.13", at, flows=1000, seed=int(at)), labelled=False))
    run.catch_up()
    run.wait_until(lambda: all(group.owners() == {successor} for group in run.groups.values()))
    assert run.groups["alert"].end() > summaries, "the new flows gave the alert stage nothing"


def week(rig):
    office = Office(rig, HOSTS, days=7)
    title, end = f"A synthetic week of {office.hosts:,} hosts with names", office.traffic.flows["time"].max()
    with rig.run() as run:
        first = run.worker()
        office.send(run)
        run.finish()
        detail = f"{office.records:,} records, {first.cpu / office.records * 1e6:.1f} µs of CPU each"
        yield (
            f"{title}: peak memory",
            "1 GB",
            *megabytes([first.peak_memory]),
            f"{detail}; {office.detection(run)}",
        )

        second = run.worker(name="second")
        _wait_for_take_over(rig, run, "second", end + 60)
        cells = figure([time.monotonic() - second.started], "{:.1f} s")
        yield "The week: take-over by a new process", "10 s", *cells, "From its start"

        third = run.worker(name="third")
        run.wait_until_joined()
        assert all(group.owners() == {"second"} for group in run.groups.values()), "it does not stand by"
        started = time.monotonic()
        second.signal(signal.SIGTERM)
        second.wait()
        _wait_for_take_over(rig, run, "third", end + 120)
        cells = figure([time.monotonic() - started], "{:.1f} s")
        yield "The week: take-over by a worker that stands by", "10 s", *cells, "From SIGTERM to the other"

        run.finish()
        peak = max(second.peak_memory, third.peak_memory)
        yield "The week: peak memory of those that took over", "1 GB", *megabytes([peak]), "With a search"
