"""Input topics, pinned processes, and a view of their progress from outside."""

import re
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import psutil
from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

from benchmarks import streams
from benchmarks.peers import bridge
from benchmarks.running import pinned
from benchmarks.speed.captures import repeated_captures
from streamids.formats.files import read_messages
from streamids.formats.settings import FormatSettings
from streamids.synthetic import scenarios
from streamids.synthetic.zeek import zeek_lines
from tests.apache_kafka.deployment import Deployment

ZEEK_FLOWS = 500_000


@cache
def records(name):
    """`kdd99` has labels. `quiet` and `flood` are synthetic Zeek JSON, and `real` is from captures."""
    if name == "kdd99":
        paths = [streams.DATA / file for file in streams.SOURCES[name].files]
        return [value for messages in read_messages(paths, FormatSettings()) for value in messages.values]
    if name == "real":
        return repeated_captures(ZEEK_FLOWS)
    flows = {"quiet": scenarios.quiet, "flood": scenarios.flooded}[name](ZEEK_FLOWS)
    return zeek_lines(flows, labelled=False)


class Sample(NamedTuple):
    time: float
    done: int
    cpu: float
    memory: int


class Rig:
    def __init__(self, address, folder):
        self.address, self.folder = address, Path(folder)
        self._inputs, self._loaded = Deployment(address, self.folder), {}

    @cached_property
    def producer(self):
        return Producer({"bootstrap.servers": self.address, "enable.idempotence": True, "log_level": 0})

    def topic(self, name, partitions=1, copies=1):
        """A topic that holds the records, dealt out in turn, and how many it holds."""
        short = f"{name}-{partitions}-{copies}"
        if short not in self._loaded:
            self._inputs.create(short, partitions)
            for _ in range(copies):
                self.fill(self._inputs.topic(short), records(name), partitions)
            self._loaded[short] = len(records(name)) * copies
        return self._inputs.topic(short), self._loaded[short]

    def fill(self, topic, values, partitions=1):
        for start in range(0, len(values), 64_000):
            for number in range(partitions):
                some = [{"value": value} for value in values[start + number : start + 64_000 : partitions]]
                assert self.producer.produce_batch(topic, some, number) == len(some)
            assert self.producer.flush(120) == 0

    @contextmanager
    def run(self):
        with closing(Run(self.address, self.folder)) as run:
            yield run

    def close(self):
        self._inputs.close()


class Run:
    """Processes in one consumer group, with output topics of their own."""

    def __init__(self, address, folder):
        self.deployment = Deployment(address, folder)
        self.processes, self._inputs = [], []
        group = {"group.id": self.deployment.prefix, "enable.auto.commit": False}
        self._observer = Consumer(
            {"bootstrap.servers": address, "isolation.level": "read_uncommitted", **group}
        )

    def worker(self, topic, *options, core=0):
        command = [sys.executable, "-m", "streamids", "worker", "--topic", topic, "--log-level", "warning"]
        return self._start([*command, *options], topic, core)

    def peer(self, module, topic):
        self.deployment.create("verdicts")
        python = bridge.PYTHON if module == "quix_river" else sys.executable
        arguments = self.deployment.address, topic, self.deployment.prefix
        return self._start([python, "-m", f"benchmarks.speed.{module}", *arguments], topic, 0)

    def committed(self):
        try:
            return sum(max(each.offset, 0) for each in self._observer.committed(self._inputs, 30))
        except KafkaException:  # a new broker has no coordinator yet
            return 0

    def owners(self):
        """The members that hold partitions."""
        group = self.deployment.prefix
        try:
            members = self.deployment.admin.describe_consumer_groups([group])[group].result().members
        except KafkaException:
            return []
        return [member for member in members if member.assignment.topic_partitions]

    def sample(self):
        done, now = self.committed(), time.monotonic()
        assert all(process.poll() is None for process in self.processes), "a process has stopped"
        cpu = sum(sum(process.cpu_times()[:2]) for process in self.processes)
        return Sample(now, done, cpu, max(process.memory_info().rss for process in self.processes))

    def follow(self, count, seconds=float("inf")):
        """A sample at every commit, until `count` records are done or the samples span `seconds`."""
        samples = []
        while not samples or (samples[-1].done < count and samples[-1].time - samples[0].time < seconds):
            time.sleep(0.02)
            if (sample := self.sample()).done > (samples[-1].done if samples else 0):
                samples.append(sample)
        return samples

    def peak_memory(self):
        status = Path(f"/proc/{self.processes[0].pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024

    def close(self):
        for process in self.processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
                process.wait()
        self._observer.close()
        self.deployment.close()

    def _start(self, command, topic, core):
        numbers = self.deployment.admin.list_topics(topic, timeout=30).topics[topic].partitions
        self._inputs = [TopicPartition(topic, number) for number in numbers]
        environment = self.deployment.environment | {"PYTHONPATH": str(bridge.ROOT)}
        process = psutil.Popen(
            pinned(command, core), env=environment, cwd=self.deployment.folder, stdout=subprocess.DEVNULL
        )
        self.processes.append(process)
        return process
