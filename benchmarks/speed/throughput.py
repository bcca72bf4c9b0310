"""The worker's rate, beside the bare loop, the peers and itself on many partitions."""

from functools import cache, partial

from benchmarks.speed.inputs import TITLES
from benchmarks.speed.rates import Speed, peer, worker
from benchmarks.tables import in_turn, ratio


class Rounds:
    """Contenders measured in turn. One that fails spoils only the rows that use it."""

    def __init__(self, repeats, **contenders):
        self._failures = {}
        results = in_turn(repeats, *(partial(self._attempt, *each) for each in contenders.items()))
        self._results = dict(zip(contenders, results, strict=True))

    def __getitem__(self, name):
        """A Speed whose fields hold every round's figure."""
        if name in self._failures:
            raise self._failures[name]
        return Speed(*zip(*self._results[name], strict=True))

    def _attempt(self, name, contender):
        try:
            return None if name in self._failures else contender()
        except Exception as failure:
            self._failures[name] = failure


@cache
def rounds(rig, name):
    """The worker on one input, in turn with all that the targets compare it with."""
    contenders = {"bare": partial(peer, rig, name, "bare"), "worker": partial(worker, rig, name)}
    if name == "quiet":
        contenders["wide"] = partial(worker, rig, name, partitions=64)
    if name in ("real", "quiet"):
        contenders["quix"] = partial(peer, rig, name, "quix_river")
    return Rounds(rig.repeats, **contenders)


def _against_bare(title, target, measured):
    ours, theirs = measured["worker"], measured["bare"]
    *cells, rates = ratio(ours.per_cpu_second, theirs.per_cpu_second, per="CPU second")
    whole, *_ = ratio(ours.with_start_up, theirs.with_start_up)
    steady, *_ = ratio(ours.while_streaming, theirs.while_streaming)
    detail = f"{rates}; {steady} while streaming, {whole} with start-up"
    return f"Worker against the bare loop, {title}", target, *cells, detail


def bare(rig):
    for name in ("real", "hosts", "quiet"):
        yield _against_bare(TITLES[name], "50%", rounds(rig, name))


def quix(rig):
    for name in ("real", "quiet"):
        rates = (rounds(rig, name)[side].per_second for side in ("worker", "quix"))
        yield f"Worker against Quix Streams with River, {TITLES[name]}", "8x", *ratio(*rates, "{:.1f}x")


def partitions(rig):
    wide, narrow = (rounds(rig, "quiet")[side] for side in ("wide", "worker"))
    *cells, rates = ratio(wide.per_second, narrow.per_second)
    whole, *_ = ratio(wide.per_cpu_second, narrow.per_cpu_second)
    detail = f"{rates}; {whole} in CPU seconds, with making and storing each model"
    yield f"64 partitions against one, {TITLES['quiet']}", "75%", *cells, detail


def flood(rig):
    yield _against_bare(TITLES["flood"], "", rounds(rig, "flood"))


def kdd99(rig):
    ours, theirs = partial(worker, rig, "kdd99", "--detector", "ae-sat"), partial(peer, rig, "kdd99", "bare")
    yield _against_bare(f"`ae-sat`, {TITLES['kdd99']}", "", Rounds(rig.repeats, worker=ours, bare=theirs))


def faust(rig):
    both = Rounds(
        rig.repeats, ours=partial(worker, rig, "quiet"), its=partial(peer, rig, "quiet", "stock_faust")
    )
    yield (
        "Worker against Faust's own topics",
        "",
        *ratio(both["ours"].per_second, both["its"].per_second, "{:.0f}x"),
    )
