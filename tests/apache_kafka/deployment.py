"""One prefix on a broker, driven as a user would: by processes and plain Kafka clients."""

import os
import subprocess
import sys
import time
import uuid

import orjson
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewTopic

from streamids.kafka.settings import KafkaSettings


def wait_for(condition, seconds=90, every=0.3):
    """Return the first true result of `condition`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(every)
    return result


class Deployment:
    """Topics are named without the prefix: `read("verdicts")`."""

    def __init__(self, address, folder, name="test"):
        self.address, self.folder = address, folder
        self.prefix = f"{name}-{uuid.uuid4().hex[:10]}"
        self.settings = KafkaSettings(broker=address, prefix=self.prefix)
        self.admin = AdminClient({"bootstrap.servers": address, "log_level": 0})
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("STREAMIDS_")},
            "STREAMIDS_BROKER": address,
            "STREAMIDS_PREFIX": self.prefix,
            "COLUMNS": "200",
        }
        self._processes = []

    def topic(self, name):
        return self.settings.topic(name)

    def run(self, *arguments, check=True, timeout=300, **options):
        """Run a streamids command to its end."""
        done = subprocess.run(
            _command(arguments),
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=timeout,
            **options,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def start(self, *arguments, module="streamids"):
        """Start a streamids command. Its output goes to the file `process.log`."""
        log = self.folder / f"{arguments[0]}-{len(self._processes)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                _command(arguments, module), env=self.environment, stdout=output, stderr=output
            )
        process.log = log
        self._processes.append(process)
        return process

    def create(self, name, partitions=1, config=None):
        topic = self.topic(name)
        self.admin.create_topics([NewTopic(topic, partitions, config=config or {})])[topic].result()
        wait_for(lambda: self.partitions(name), every=0.05)

    def configure(self, name, config):
        changes = [ConfigEntry(*each, incremental_operation=AlterConfigOpType.SET) for each in config.items()]
        resource = ConfigResource("topic", self.topic(name), incremental_configs=changes)
        self.admin.incremental_alter_configs([resource])[resource].result()

    def delete(self, name):
        self.admin.delete_topics([self.topic(name)])[self.topic(name)].result()
        wait_for(lambda: not self.partitions(name), every=0.05)

    def partitions(self, name):
        found = self.admin.list_topics(timeout=30).topics.get(self.topic(name))
        return sorted(found.partitions) if found else []

    def produce(self, name, values, partition=0, key=None):
        """Values are bytes, None, or anything that JSON can hold."""
        producer = Producer({"bootstrap.servers": self.address, "enable.idempotence": True, "log_level": 0})
        failures = []
        for count, value in enumerate(values, 1):
            raw = value if value is None or isinstance(value, bytes) else orjson.dumps(value)
            producer.produce(
                self.topic(name),
                raw,
                key,
                partition=partition,
                on_delivery=lambda error, _: failures.append(error),
            )
            if count % 50_000 == 0:
                producer.flush()
        assert producer.flush(120) == 0
        assert not any(failures)

    def messages(self, name):
        """Every committed message. It shares no code with streamids' own reader."""
        waiting = set(self.partitions(name))
        consumer = Consumer(
            {
                "bootstrap.servers": self.address,
                "group.id": "tests",
                "enable.auto.commit": False,
                "enable.partition.eof": True,
                "isolation.level": "read_committed",
                "fetch.wait.max.ms": 10,
                "fetch.queue.backoff.ms": 5,
                "log_level": 0,
            }
        )
        consumer.assign([TopicPartition(self.topic(name), number, OFFSET_BEGINNING) for number in waiting])
        found = []
        deadline = time.monotonic() + 300
        while waiting:
            assert time.monotonic() < deadline, f"{name} could not be read to its end"
            for message in consumer.consume(10_000, 0.05):
                if not (error := message.error()):
                    found.append(message)
                elif error.name() == "_PARTITION_EOF":
                    waiting.discard(message.partition())
                else:
                    raise KafkaException(error)
        consumer.close()
        return found

    def read(self, name):
        return [orjson.loads(message.value()) for message in self.messages(name) if message.value()]

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
            print(f"--- {process.log.name}\n{process.log.read_text()[-4000:]}")
        if own := [
            name for name in self.admin.list_topics(timeout=30).topics if name.startswith(self.prefix)
        ]:
            for deletion in self.admin.delete_topics(own).values():
                deletion.result()


def _command(arguments, module="streamids"):
    return [sys.executable, "-m", module, *map(str, arguments)]
