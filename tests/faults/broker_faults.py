"""The faults that strike brokers. One is away at a time, and may be catching up as a worker is struck."""

import time

from tests.apache_kafka.cluster import OFFSETS_LOG, TRANSACTION_LOG
from tests.apache_kafka.deployment import wait_for

_LED_TOPICS = ("flows", "verdicts", "state", "alerts", "internal.activity", "internal.notified", "triage")


class BrokerFaults:
    def __init__(self, cluster, deployment, observer, random, workers):
        self._cluster, self._deployment, self._observer = cluster, deployment, observer
        self._random, self._workers = random, workers

    def kill_leader(self):
        self._kill(self._leader())

    def kill_group_coordinator(self):
        self._kill(self._coordinator(OFFSETS_LOG))

    def kill_transaction_coordinator(self):
        self._kill(self._coordinator(TRANSACTION_LOG))

    def kill_controller(self):
        self._kill(self._controller())

    def freeze_leader(self):
        self._freeze(self._leader())

    def freeze_group_coordinator(self):
        self._freeze(self._coordinator(OFFSETS_LOG))

    def freeze_transaction_coordinator(self):
        self._freeze(self._coordinator(TRANSACTION_LOG))

    def freeze_controller(self):
        self._freeze(self._controller())

    def rolling_restart(self):
        for broker in self._cluster.brokers.values():
            self._cluster.await_in_sync()
            broker.stop()
            broker.launch()

    def _leader(self):
        self._cluster.await_in_sync()
        return self._cluster.partitions(self._deployment.topic(self._random.choice(_LED_TOPICS)))[0].leader

    def _controller(self):
        self._cluster.await_in_sync()
        return self._cluster.controller()

    def _coordinator(self, log):
        """The node that has just logged a worker's offsets or transaction, so most likely in mid-commit."""
        self._cluster.await_in_sync()
        partitions = self._cluster.partitions(log)
        entry = wait_for(lambda: self._observer.await_message(log, partitions), 300)
        return partitions[entry.partition()].leader

    def _kill(self, node):
        with self._cluster.killed(node):
            self._stay_away()

    def _freeze(self, node):
        with self._cluster.frozen(node):
            self._stay_away()

    def _stay_away(self):
        """Half of the time it is back during the failover, and otherwise after all have moved on."""
        time.sleep(self._random.uniform(1, 8))
        if self._random.random() < 0.5:
            self._workers.await_progress(self._observer.partitions)
