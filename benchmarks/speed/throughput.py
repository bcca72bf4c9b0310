"""Records a second. The two sides of a ratio take turns, and the first fifth of a run is warm-up."""

from statistics import median
from typing import NamedTuple

from benchmarks.speed import ratios

# A peer's cost is the same for every record, so a few batches give its rate.
PEER_SECONDS = {"bare": float("inf"), "quix_river": 4, "stock_faust": 15}


class Speed(NamedTuple):
    per_second: float
    per_cpu_second: float
    peak_memory: float


def speed_of(run, samples):
    first, last = next(each for each in samples if each.done >= samples[-1].done / 5), samples[-1]
    done = last.done - first.done
    return Speed(done / (last.time - first.time), done / (last.cpu - first.cpu), run.peak_memory())


def worker(rig, source, detector="adaptive", workers=1):
    topic, count = source
    with rig.run() as run:
        for core in range(workers):
            run.worker(topic, "--detector", detector, core=core)
        return speed_of(run, run.follow(count))


def peer(rig, source, module):
    topic, count = source
    with rig.run() as run:
        run.peer(module, topic)
        return speed_of(run, run.follow(count, PEER_SECONDS[module]))


def in_turn(repeats, *contenders):
    """For each contender, a Speed whose fields hold every round's figure."""
    return [Speed(*zip(*runs, strict=True)) for runs in ratios.in_turn(repeats, *contenders)]


def share(name, ours, beside, theirs, target):
    return ratios.row(name, beside, ours.per_second, theirs.per_second, target)


def memory(name, speed, target):
    return f"Peak memory, {name}", f"{median(speed.peak_memory) / 1e6:.0f} MB", "", target


def kdd99(rig, repeats):
    source = rig.topic("kdd99")
    ours, bare = in_turn(repeats, lambda: worker(rig, source, "ae-sat"), lambda: peer(rig, source, "bare"))
    yield share("Worker, `ae-sat`, KDD99 JSON", ours, "the bare loop", bare, "60%")
    yield memory("`ae-sat`, one partition", ours, "under 600 MB")


def zeek(rig, repeats):
    for traffic in ("quiet", "flood"):
        source = rig.topic(traffic)
        ours, bare = in_turn(
            repeats, lambda at=source: worker(rig, at), lambda at=source: peer(rig, at, "bare")
        )
        yield share(f"Worker, `adaptive`, synthetic Zeek JSON, {traffic}", ours, "the bare loop", bare, "40%")
        yield memory(f"`adaptive`, one partition, {traffic}", ours, "under 600 MB")


def real(rig, repeats):
    source = rig.topic("real")
    ours, bare = in_turn(repeats, lambda: worker(rig, source), lambda: peer(rig, source, "bare"))
    name = "Worker, `adaptive`, real Zeek flows repeated in time"
    yield ratios.row(name, "the bare loop", ours.per_cpu_second, bare.per_cpu_second, "50%", "CPU second")
    yield memory("`adaptive`, one partition, real flows", ours, "under 600 MB")


def quix(rig, repeats):
    source = rig.topic("quiet")
    ours, theirs = in_turn(repeats, lambda: worker(rig, source), lambda: peer(rig, source, "quix_river"))
    yield share("Worker, `adaptive`", ours, "Quix Streams with River's Half-Space Trees", theirs, "4x")


def faust(rig, repeats):
    source = rig.topic("quiet")
    ours, theirs = in_turn(repeats, lambda: worker(rig, source), lambda: peer(rig, source, "stock_faust"))
    yield share("Worker, `adaptive`", ours, "Faust's own topics, with our model and batch size", theirs, "")


def partitions(rig, repeats):
    many, one = rig.topic("quiet", 64, copies=3), rig.topic("quiet")
    wide, narrow = in_turn(repeats, lambda: worker(rig, many), lambda: worker(rig, one))
    yield share("One worker, 64 partitions", wide, "one", narrow, "50%")
    yield memory("64 partitions", wide, "under 1,000 MB")


def scaling(rig, repeats):
    source = rig.topic("quiet", 8, copies=3)
    two, one = in_turn(repeats, lambda: worker(rig, source, workers=2), lambda: worker(rig, source))
    yield share("Two workers, eight partitions", two, "one", one, "180%")
    yield ratios.row("The same", "one", two.per_cpu_second, one.per_cpu_second, "or 90%", "CPU second")
