"""Workers or a peer on one input topic, with output topics of their own."""

import signal
import sys
import time

from benchmarks.peers import bridge
from benchmarks.process import POLL_SECONDS, STREAMIDS, Process
from benchmarks.running import MEASURED_CORE
from benchmarks.speed.group import Group
from streamids.kafka import topics
from tests.apache_kafka.deployment import Deployment

_LATER_STAGES = {"profile": topics.ACTIVITY, "alert": topics.SUMMARIES, "label": topics.LABELS}


class Run:
    def __init__(self, address, folder, topic, partitions):
        own = self.deployment = Deployment(address, folder)
        if topic is None:
            own.create(topics.FLOWS, partitions)
        self.topic = topic or own.topic(topics.FLOWS)
        self.detect = Group(own, own.prefix, self.topic)
        self.groups = {"detect": self.detect} | {
            stage: Group(own, own.topic(stage), own.topic(name)) for stage, name in _LATER_STAGES.items()
        }
        self.processes = {}

    def worker(self, *options, name="first", cores=MEASURED_CORE, environment=()):
        """`name` is its client id in the groups."""
        own = ["--topic", self.topic, "--log-level", "warning", "--kafka-property", f"client.id={name}"]
        return self._start(name, [*STREAMIDS, "worker", *own, *options], cores, dict(environment))

    def peer(self, module):
        self.deployment.create(topics.VERDICTS)
        python = bridge.PYTHON if module == "quix_river" else sys.executable
        arguments = self.deployment.address, self.topic, self.deployment.prefix
        command = [python, "-m", f"benchmarks.speed.{module}", *arguments]
        return self._start(module, command, MEASURED_CORE, {"PYTHONPATH": str(bridge.ROOT)})

    def check(self):
        """Whether any process still runs. Raises if one has failed."""
        return False in [process.has_ended() for process in self.processes.values()]

    def wait_until(self, condition, seconds=120):
        deadline = time.monotonic() + seconds
        while True:
            is_running = self.check()
            if condition():
                return
            assert is_running, "every process has ended"
            assert time.monotonic() < deadline, f"still waiting after {seconds} s"
            time.sleep(POLL_SECONDS)

    def wait_until_joined(self):
        """Until every worker that runs is in every stage's group."""
        names = {name for name, process in self.processes.items() if not process.has_ended()}
        for group in self.groups.values():
            self.wait_until(lambda group=group: names <= group.members().keys() and group.owners())

    def catch_up(self, *stages, seconds=120):
        """Until each stage in turn has committed the input that it has by then."""
        for group in map(self.groups.get, stages or ("detect", "profile", "alert")):
            end = group.end()
            self.wait_until(lambda group=group, end=end: group.committed() >= end, seconds)

    def finish(self):
        """Have the workers search their profiles, publish their last alerts and end.

        `--until-end` would do so too, but runs the stages in step from the start, unlike a usual worker.
        """
        for process in self.processes.values():
            process.signal(signal.SIGUSR1)
        self.wait_until(lambda: not self.check(), 300)

    def close(self):
        for each in (*self.processes.values(), *self.groups.values(), self.deployment):
            each.close()

    def _start(self, name, command, cores, environment):
        self.processes[name] = Process(command, cores, self.deployment.environment | environment)
        return self.processes[name]
