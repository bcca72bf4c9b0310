"""The faults, and the workers that they strike."""

import random
import signal
import subprocess
import sys
import time
from contextlib import closing

from tests.apache_kafka.deployment import wait_for
from tests.faults.feeder import Feeder
from tests.faults.observer import Observer

WORKERS, PARTITIONS = 3, 8
SESSION_SECONDS = 8
# Snapshots are frequent enough for faults to strike them, and rare enough that most recoveries must catch up.
OPTIONS = ("--session-timeout", SESSION_SECONDS, "--snapshot-records", 3000)
FAULTS = ("kill", "kill_in_transaction", "pause", "pause_in_transaction", "leave", "join", "restart_broker")
WEIGHTS = (3, 5, 3, 4, 2, 2, 1)


class Chaos:
    def __init__(self, deployment, broker, seed, options, module="streamids"):
        self._deployment, self._broker, self._random = deployment, broker, random.Random(seed)
        self._command = [sys.executable, "-m", module, "worker", *map(str, (*OPTIONS, *options))]
        self._observer = Observer(deployment, PARTITIONS)
        self._workers, self._started = {}, 0

    def run(self, faults, rate, report=lambda fault: None):
        """Strike with each fault in turn, always while verdicts are flowing. Then finish the input."""
        self._deployment.create("flows", PARTITIONS)
        with closing(self._observer), closing(self):
            for _ in range(WORKERS):
                self._start()
            with Feeder(self._deployment, PARTITIONS, rate):
                self._await_progress(PARTITIONS)
                for fault in faults:
                    # Often only some partitions are moving yet, so faults also fall inside recoveries.
                    self._await_progress(self._random.choice((1, PARTITIONS)))
                    time.sleep(self._random.uniform(0, 1))
                    getattr(self, fault)()
                    report(fault)
                self._await_progress(PARTITIONS)
            last = self._start("--until-end")
            assert last.wait(600) == 0, last.log.read_text()
            for name in list(self._workers):
                if self._workers[name] is not last:
                    self._terminate(name)
            # Those that were stopped may have left their last metrics to the next owner.
            heir = self._start("--until-end")
            assert heir.wait(600) == 0, heir.log.read_text()

    def kill(self):
        self._replace(self._random.choice(sorted(self._workers)))

    def kill_in_transaction(self):
        self._replace(self._freeze_in_transaction())

    def pause(self):
        name, _ = self._busy_worker()
        self._workers[name].send_signal(signal.SIGSTOP)
        self._resume_once_replaced(name)

    def pause_in_transaction(self):
        self._resume_once_replaced(self._freeze_in_transaction())

    def leave(self):
        self._terminate(self._busy_worker()[0])
        if len(self._workers) < WORKERS:
            self._start()

    def join(self):
        if len(self._workers) > WORKERS:
            self._terminate(self._busy_worker()[0])
        self._start()

    def restart_broker(self):
        # A worker that has never reached Kafka exits at once, so that a wrong address is soon known.
        wait_for(lambda: self._workers.keys() <= self._observer.owners().keys(), 180)
        self._broker.kill()
        time.sleep(self._random.uniform(0, 3))
        self._broker.start()

    def close(self):
        for worker in self._workers.values():
            worker.kill()
            worker.wait()

    def _start(self, *options):
        self._started += 1
        name = f"worker-{self._started}"
        log = self._deployment.folder / f"{name}.log"
        with log.open("w") as output:
            command = [*self._command, "--kafka-property", f"client.id={name}", *options]
            worker = subprocess.Popen(command, env=self._deployment.environment, stdout=output, stderr=output)
        worker.log, self._workers[name] = log, worker
        return worker

    def _replace(self, name):
        worker = self._workers.pop(name)
        worker.kill()
        worker.wait()
        if len(self._workers) < WORKERS:
            self._start()

    def _terminate(self, name):
        worker = self._workers[name]
        worker.terminate()
        # Python itself dies of the signal in its first moments, before the command can answer it.
        allowed = (0,) if worker.log.read_text() else (0, -signal.SIGTERM)
        assert worker.wait(10) in allowed, worker.log.read_text()
        del self._workers[name]

    def _busy_worker(self):
        def busy():
            return [each for each in self._observer.owners().items() if each[0] in self._workers and each[1]]

        return self._random.choice(sorted(wait_for(busy, 180)))

    def _freeze_in_transaction(self):
        """Stop a worker at a moment when it has written a verdict, but not committed its offset."""
        self._observer.watch_verdicts()
        for _ in range(200):
            name, partitions = self._busy_worker()
            if verdict := self._observer.await_verdict(partitions):
                self._workers[name].send_signal(signal.SIGSTOP)
                time.sleep(0.3)
                committed = self._observer.committed().get(verdict["partition"], -1)
                if 0 <= committed <= verdict["offset"]:
                    return name
                self._workers[name].send_signal(signal.SIGCONT)
        raise AssertionError("no worker could be caught in a transaction")

    def _resume_once_replaced(self, name):
        wait_for(lambda: (owners := self._observer.owners()) and name not in owners, 180)
        # Half of the time it wakes during the take-over, and otherwise after others have moved on.
        if self._random.random() < 0.5:
            self._await_progress(PARTITIONS)
        self._workers[name].send_signal(signal.SIGCONT)

    def _await_progress(self, partitions):
        before = {}

        def has_moved():
            for worker in self._workers.values():
                assert worker.poll() is None, f"a worker stopped by itself:\n{worker.log.read_text()}"
            now = self._observer.committed()
            return sum(offset > before.setdefault(at, offset) for at, offset in now.items()) >= partitions

        wait_for(has_moved, 180)
