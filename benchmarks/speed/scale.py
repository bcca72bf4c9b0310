"""Ten times the hosts, and the profile stage on two workers. The traffic is a synthetic day with names."""

from benchmarks.running import OTHER_CORE
from benchmarks.speed.office import Office
from benchmarks.tables import figure

HOSTS, MANY_HOSTS, PARTITIONS = 2000, 20_000, 4


def _one_worker(rig, hosts):
    """Yields a row. Returns the records, and the CPU seconds and memory that they took."""
    office = Office(rig, hosts, days=1)
    with rig.run() as run:
        worker = run.worker()
        run.wait_until_joined()
        start_up = worker.cpu
        office.send(run)
        run.finish()
        cpu = worker.cpu - start_up
        cells = figure([cpu / office.records * 1e6], "{:.1f} µs a record")
        detail = (
            f"{office.records:,} records; peak {worker.peak_memory / 1e6:,.0f} MB; {office.detection(run)}"
        )
        yield f"A day of {office.hosts:,} hosts in one worker: CPU", "", *cells, detail
        return office.records, cpu, worker.peak_memory


def hosts(rig):
    few = yield from _one_worker(rig, HOSTS)
    many = yield from _one_worker(rig, MANY_HOSTS)
    traffic, *costs = (more / less for more, less in zip(many, few, strict=True))
    for name, growth in zip(("CPU time", "peak memory"), costs, strict=True):
        yield f"Growth of {name}", f"{traffic:.1f}x, as the traffic", *figure([growth], "{:.1f}x")


def two_workers(rig):
    office, option = Office(rig, HOSTS, days=1), f"--profile-partitions={PARTITIONS}"
    with rig.run(partitions=2) as run:
        workers = {"first": run.worker(option), "second": run.worker(option, name="second", cores=OTHER_CORE)}
        profile = run.groups["profile"]
        run.wait_until_joined()
        run.wait_until(lambda: run.detect.owners() == profile.owners() == workers.keys())
        run.wait_until(lambda: sorted(map(len, profile.members().values())) == [PARTITIONS // 2] * 2)
        start_ups = {name: worker.cpu for name, worker in workers.items()}
        office.send(run)
        held = profile.members()
        run.finish()
        activity = run.deployment.messages("internal.activity")
        total = sum(map(len, activity))
        for name, worker in workers.items():
            share = sum(len(each) for each in activity if each.partition() in held[name]) / total
            detail = f"{worker.cpu - start_ups[name]:.1f} s of CPU; peak {worker.peak_memory / 1e6:,.0f} MB"
            title = f"Two workers, {PARTITIONS} profile partitions: the {name}'s share of that stage's bytes"
            yield title, "", *figure([share], "{:.0%}"), detail
        cpu = sum(worker.cpu - start_ups[name] for name, worker in workers.items())
        cells = figure([cpu / office.records * 1e6], "{:.1f} µs a record")
        detail = f"{total / office.records:.0f} bytes a record to the profile stage; {office.detection(run)}"
        yield f"A day of {office.hosts:,} hosts in those two workers: CPU", "", *cells, detail
