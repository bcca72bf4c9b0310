"""What the rows share: a broker, the size of the inputs, and topics that hold them."""

from contextlib import closing
from functools import cached_property
from pathlib import Path

from confluent_kafka import Producer

from benchmarks.speed.inputs import COUNTS, records
from benchmarks.speed.run import Run
from tests.apache_kafka.deployment import Deployment

_FILL_RECORDS = 64_000


class Rig:
    def __init__(self, address, folder, repeats, size):
        self.address, self.folder, self.repeats, self._size = address, Path(folder), repeats, size
        self._inputs, self._records, self._loaded = Deployment(address, self.folder), {}, set()

    def sized(self, count, least=1):
        return max(round(count * self._size), least)

    @cached_property
    def producer(self):
        return Producer({"bootstrap.servers": self.address, "enable.idempotence": True, "log_level": 0})

    def records(self, name):
        if name not in self._records:
            self._records[name] = records(name, self.sized(COUNTS[name]))
        return self._records[name]

    def topic(self, name, partitions=1, most=None):
        """A topic that holds the records, dealt out in turn, and how many it holds."""
        values = self.records(name)[:most]
        short = f"{name}-{partitions}-{len(values)}"
        if short not in self._loaded:
            self._inputs.create(short, partitions)
            self.fill(self._inputs.topic(short), values, partitions)
            self._loaded.add(short)
        return self._inputs.topic(short), len(values)

    def fill(self, topic, values, partitions=1):
        for start in range(0, len(values), _FILL_RECORDS):
            for number in range(partitions):
                share = values[start + number : start + _FILL_RECORDS : partitions]
                assert self.producer.produce_batch(topic, [{"value": each} for each in share], number) == len(
                    share
                )
            assert self.producer.flush(120) == 0

    def run(self, topic=None, partitions=1):
        """With no topic, it gets an empty one."""
        return closing(Run(self.address, self.folder, topic, partitions))

    def warm_up(self):
        """Fill the compilation cache, and have a new broker make its own topics."""
        with self.run(self.topic("real", most=5000)[0]) as run:
            run.worker("--until-end").wait()

    def close(self):
        self._inputs.close()
