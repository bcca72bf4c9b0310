"""What each stage costs, in a real worker, and what it writes.

Consumers that do nothing hold the later stages' partitions, and give them up in turn. So the worker runs
one stage at a time, with its reading, writing, searches and snapshots.
"""

from contextlib import ExitStack, contextmanager

from confluent_kafka import Consumer

from benchmarks.speed.inputs import TITLES
from benchmarks.tables import figure
from streamids.kafka import topics
from streamids.kafka.background import in_background
from tests.apache_kafka.deployment import wait_for

WRITTEN = (topics.VERDICTS, topics.ACTIVITY, topics.SUMMARIES, topics.STATE, topics.ALERTS, topics.METRICS)
# Longer than the profile stage waits after a backlog, before it searches.
_QUIET_SECONDS = 3


@contextmanager
def _occupy(run, group):
    own = {"group.id": group.name, "partition.assignment.strategy": "cooperative-sticky"}
    quiet = {"enable.auto.commit": False, "heartbeat.interval.ms": 500, "log_level": 0}
    holder = Consumer({"bootstrap.servers": run.deployment.address, **own, **quiet})
    holder.subscribe([group.topic])

    def has_partition():
        holder.poll(0)
        return holder.assignment()

    wait_for(has_partition, every=0.05)
    holder.pause(holder.assignment())
    try:
        yield holder
    finally:
        in_background("close", holder.close)  # it has no timeout, and may never return


def _hand_over(run, stage, holder):
    assert not run.groups[stage].committed(), f"the {stage} stage began early"
    holder.unsubscribe()

    def has_moved():
        holder.poll(0)
        return run.groups[stage].owners() == {"first"}

    run.wait_until(has_moved)


def _cpu_by_stage(rig, run, values):
    topics.ensure_topics(run.deployment.settings)
    with ExitStack() as stack:
        holders = {
            stage: stack.enter_context(_occupy(run, run.groups[stage])) for stage in ("profile", "alert")
        }
        worker = run.worker()

        def has_joined():
            for holder in holders.values():
                holder.poll(0)
            return all("first" in group.members() and group.owners() for group in run.groups.values())

        run.wait_until(has_joined)
        spent, before = {}, worker.cpu
        rig.fill(run.topic, values)
        for stage in ("detect", *holders):
            if stage in holders:
                _hand_over(run, stage, holders[stage])
            run.catch_up(stage)
            worker.wait_until_quiet(_QUIET_SECONDS if stage == "profile" else 1)
            spent[stage], before = worker.cpu - before, worker.cpu
    return spent


def stages(rig):
    for name in ("real", "hosts"):
        values = rig.records(name)
        with rig.run() as run:
            spent = _cpu_by_stage(rig, run, values)
            written = {}
            for topic in WRITTEN:
                messages = run.deployment.messages(topic)
                written[topic] = sum(len(each.key() or b"") + len(each) for each in messages)
                if topic == topics.VERDICTS:
                    flows = len(messages)
        for stage, seconds in spent.items():
            cells = figure([seconds / flows * 1e6], "{:.1f} µs a flow")
            yield (
                f"The {stage} stage, {TITLES[name]}",
                "",
                *cells,
                f"{flows / seconds:,.0f} flows a CPU second",
            )
        sizes = {"input": sum(map(len, values))} | written
        detail = ", ".join(f"{topic} {size / flows:,.1f}" for topic, size in sizes.items())
        cells = figure([sum(sizes.values()) / flows], "{:,.0f} bytes a flow")
        yield (
            f"Messages before Kafka's compression, with {len(values) / flows - 1:.2f} names a flow",
            "",
            *cells,
            detail,
        )
