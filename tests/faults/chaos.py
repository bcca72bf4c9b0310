"""A deployment at work, with an analyst and a notifier, struck by one fault after another."""

import random
import time
from contextlib import ExitStack, closing
from typing import NamedTuple

from tests.apache_kafka.deployment import wait_for
from tests.faults.analyst import Analyst
from tests.faults.broker_faults import BrokerFaults
from tests.faults.compaction import SHORT_SEGMENTS, compacted_snapshots
from tests.faults.feeder import Feeder
from tests.faults.notifier import Notifier, Told
from tests.faults.observer import Observer
from tests.faults.worker_faults import WorkerFaults

PARTITIONS, PROFILE_PARTITIONS = 8, 2
# Each is a method of what it strikes. The number says how often it comes in a round of 25.
FAULTS = {
    "kill": 2,
    "kill_in_transaction": 3,
    "pause": 1,
    "pause_in_transaction": 2,
    "leave": 1,
    "join": 1,
    "kill_notifier": 3,
    "kill_leader": 2,
    "kill_group_coordinator": 2,
    "kill_transaction_coordinator": 2,
    "kill_controller": 1,
    "freeze_leader": 1,
    "freeze_group_coordinator": 1,
    "freeze_transaction_coordinator": 1,
    "freeze_controller": 1,
    "rolling_restart": 1,
}


class Run(NamedTuple):
    """What the audit cannot learn from the topics afterwards."""

    analyst: Analyst
    told: list[Told]
    compacted_snapshots: int


def run(cluster, deployment, faults, seed, rate, options=(), module="streamids", report=lambda fault: None):
    """Strike with each fault in turn, always while verdicts are flowing. Then finish the input."""
    chance = random.Random(seed)
    deployment.run("topics", "--partitions", PARTITIONS, "--profile-partitions", PROFILE_PARTITIONS)
    deployment.configure("state", SHORT_SEGMENTS)
    with ExitStack() as stack:
        observer = stack.enter_context(closing(Observer(deployment, PARTITIONS)))
        notifier = stack.enter_context(closing(Notifier(deployment)))
        workers = WorkerFaults(deployment, observer, chance, options, module)
        targets = workers, notifier, BrokerFaults(cluster, deployment, observer, chance, workers)
        workers.fill_up()
        with Feeder(deployment, PARTITIONS, rate), Analyst(deployment) as analyst:
            workers.await_progress(PARTITIONS)
            for fault in faults:
                # Often only some partitions are moving yet, so faults also fall inside recoveries.
                workers.await_progress(chance.choice((1, PARTITIONS)))
                time.sleep(chance.uniform(0, 1))
                next(getattr(target, fault) for target in targets if hasattr(target, fault))()
                notifier.check()
                analyst.check()
                report(fault)
            cluster.await_in_sync()
            workers.await_progress(PARTITIONS)
            wait_for(lambda: analyst.allowed, 300)
            compacted = wait_for(lambda: compacted_snapshots(deployment), 300, every=2)
        workers.finish()
        notifier.finish()
    return Run(analyst, notifier.told, compacted)
