"""What a worker costs over time. Each is one run."""

import time
from itertools import groupby
from statistics import median

from benchmarks.speed.rig import records
from benchmarks.speed.waiting import arrivals, watched

IDLE_SECONDS = 10
LONG_RUN = 20_000_000


def idle(rig, _repeats):
    with watched(rig, 8) as (run, topic, consumer):
        run.worker(topic)
        rig.fill(topic, records("quiet")[:16_000], 8)
        arrivals(run, consumer, 16_000)
        time.sleep(6)  # the last metrics go out
        before = run.sample()
        time.sleep(IDLE_SECONDS)
        after = run.sample()
    yield "CPU when idle, eight partitions", f"{(after.cpu - before.cpu) / IDLE_SECONDS:.1%}", "", "under 2%"


def state(rig, _repeats):
    for traffic in ("quiet", "flood"):
        topic, count = rig.topic(traffic)
        with rig.run() as run:
            assert run.worker(topic, "--until-end").wait() == 0
            run.processes.clear()
            written = sum(
                len(each.key()) + len(each.value() or b"") for each in run.deployment.messages("state")
            )
        yield f"Written to the state topic, {traffic}", f"{written / count:.1f} bytes a flow", "", ""


def long_run(rig, _repeats):
    """The synthetic day comes round again and again, a day later each time, with the worker far behind."""
    with rig.run() as run:
        run.deployment.create("flows")
        topic, samples, sent = run.deployment.topic("flows"), [], 0
        run.worker(topic)
        days = [(value[6:16], value[16:]) for value in records("quiet")]
        while sent < LONG_RUN:
            shift = 86_400 * (sent // len(days))
            rig.fill(topic, [b'{"ts":%d%b' % (int(second) + shift, rest) for second, rest in days])
            sent += len(days)
            samples += run.follow(sent - 2 * len(days)) if sent > 2 * len(days) else []
        samples += run.follow(sent)
    by_tenth = groupby(samples, lambda sample: 10 * (sample.done - 1) // sent)
    tenths = [median(sample.memory for sample in some) for tenth, some in by_tenth if tenth]
    growth = f"{max(tenths) / tenths[0] - 1:+.1%} ({tenths[0] / 1e6:.0f} to {max(tenths) / 1e6:.0f} MB)"
    yield f"Memory over {sent:,} flows: highest tenth against the second", growth, "", "within 5%"
