"""The workers, and the faults that strike them."""

import signal
import time

import orjson

from tests.apache_kafka.deployment import wait_for

WORKERS = 3
SESSION_SECONDS = 8
# Snapshots are frequent enough for faults to strike them, and rare enough that most recoveries must catch up.
OPTIONS = ("--session-timeout", SESSION_SECONDS, "--snapshot-records", 3000)


class WorkerFaults:
    def __init__(self, deployment, observer, random, options, module):
        self._deployment, self._observer, self._random = deployment, observer, random
        self._options, self._module = (*OPTIONS, *options), module
        self._workers, self._started = {}, 0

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
        self.fill_up()

    def join(self):
        if len(self._workers) > WORKERS:
            self._terminate(self._busy_worker()[0])
        self._start()

    def fill_up(self):
        while len(self._workers) < WORKERS:
            self._start()

    def await_progress(self, partitions):
        """Until that many partitions have committed more. No worker may stop by itself."""
        before = {}

        def has_moved():
            for worker in self._workers.values():
                assert worker.poll() is None, f"a worker stopped by itself:\n{worker.log.read_text()}"
            now = self._observer.committed()
            return sum(offset > before.setdefault(at, offset) for at, offset in now.items()) >= partitions

        wait_for(has_moved, 300)

    def await_members(self):
        wait_for(lambda: self._workers.keys() <= self._observer.owners().keys(), 300)

    def finish(self):
        """The workers hand over to one that does the rest of the input, and closes the alerts."""
        for name in list(self._workers):
            self._terminate(name)
        last = self._start("--until-end")
        assert last.wait(900) == 0, last.log.read_text()

    def _start(self, *options):
        self._started += 1
        name = f"worker-{self._started}"
        options = (*self._options, "--kafka-property", f"client.id={name}", *options)
        self._workers[name] = self._deployment.start("worker", *options, module=self._module)
        return self._workers[name]

    def _replace(self, name):
        worker = self._workers.pop(name)
        worker.kill()
        worker.wait()
        self.fill_up()

    def _terminate(self, name):
        worker = self._workers.pop(name)
        worker.terminate()
        # Python itself dies of the signal in its first moments, before the command can answer it.
        allowed = (0,) if worker.log.read_text() else (0, -signal.SIGTERM)
        assert worker.wait(60) in allowed, worker.log.read_text()

    def _busy_worker(self):
        def busy():
            return [each for each in self._observer.owners().items() if each[0] in self._workers and each[1]]

        return self._random.choice(sorted(wait_for(busy, 300)))

    def _freeze_in_transaction(self):
        """Stop a worker at a moment when it has written a verdict, but not committed its offset."""
        for _ in range(200):
            name, partitions = self._busy_worker()
            if verdict := self._observer.await_message(self._deployment.topic("verdicts"), partitions):
                self._workers[name].send_signal(signal.SIGSTOP)
                time.sleep(0.3)
                committed = self._observer.committed().get(verdict.partition(), -1)
                if 0 <= committed <= orjson.loads(verdict.value())["offset"]:
                    return name
                self._workers[name].send_signal(signal.SIGCONT)
        raise AssertionError("no worker could be caught in a transaction")

    def _resume_once_replaced(self, name):
        wait_for(lambda: (owners := self._observer.owners()) and name not in owners, 300)
        # Half of the time it wakes during the take-over, and otherwise after others have moved on.
        if self._random.random() < 0.5:
            self.await_progress(self._observer.partitions)
        self._workers[name].send_signal(signal.SIGCONT)
