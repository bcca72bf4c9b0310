"""Three Apache Kafka nodes on loopback, each a broker and a controller."""

import ctypes
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import orjson
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from tests.apache_kafka.broker import Broker
from tests.apache_kafka.deployment import wait_for
from tests.programs import free_port

NODES = (1, 2, 3)
OFFSETS_LOG, TRANSACTION_LOG = "__consumer_offsets", "__transaction_state"
# `default.replication.factor` stays at Kafka's 1: streamids has to ask for its replicas itself.
REPLICATED = {
    "min.insync.replicas": 2,
    "offsets.topic.replication.factor": 3,
    "offsets.topic.num.partitions": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
    "transaction.state.log.num.partitions": 3,
    # Leaders go back to a node soon after its return, so that the next fault finds them spread.
    "leader.imbalance.check.interval.seconds": 5,
    "replica.lag.time.max.ms": 10_000,
    "log.cleaner.backoff.ms": 2000,
}


class Cluster:
    """`brokers` has the nodes by id. It stays available with any one of them away."""

    def __init__(self, folder):
        controllers = {node: f"127.0.0.1:{free_port()}" for node in NODES}
        voters = ",".join(f"{node}@{address}" for node, address in controllers.items())
        self.brokers = {
            node: Broker(
                Path(folder, f"node-{node}"),
                properties={**REPLICATED, "node.id": node, "controller.quorum.voters": voters},
                controller=controllers[node],
                heap="384m",
            )
            for node in NODES
        }
        self.address = ",".join(broker.address for broker in self.brokers.values())

    def topics(self):
        """Their partitions' leaders and replicas, or nothing if the node that was asked does not answer."""
        with suppress(KafkaException):
            admin = AdminClient({"bootstrap.servers": self.address, "log_level": 0})
            return admin.list_topics(timeout=3).topics
        return {}

    def partitions(self, topic):
        """By number, once each has a leader."""

        def led():
            found = self.topics().get(topic)
            return found and all(each.leader > 0 for each in found.partitions.values()) and found.partitions

        return wait_for(led, 180)

    def coordinator(self, log, name):
        """Of a group or a transactional id. Kafka places it by Java's hash of the name."""
        code, partitions = 0, self.partitions(log)
        for character in name:
            code = ctypes.c_int32(31 * code + ord(character)).value
        return partitions[abs(code) % len(partitions)].leader

    def controller(self):
        """The active one. Brokers tell clients of a random node instead, so this reads the voters' files."""

        def elected():
            files = (each.folder / "data/__cluster_metadata-0/quorum-state" for each in self.brokers.values())
            votes = [orjson.loads(file.read_bytes()) for file in files]
            return max(0, max((vote["leaderEpoch"], vote["leaderId"]) for vote in votes)[1])

        return wait_for(elected, 180)

    @contextmanager
    def killed(self, node):
        """It is starting again, but not yet back, when the block ends."""
        self.brokers[node].kill()
        try:
            yield
        finally:
            self.brokers[node].launch()

    @contextmanager
    def frozen(self, *nodes):
        """Their connections stay open, and nothing is answered."""
        for node in nodes:
            self.brokers[node].process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            for node in nodes:
                self.brokers[node].process.send_signal(signal.SIGCONT)

    def await_in_sync(self):
        """Until every replica has caught up, so that a node may go."""

        def is_in_sync():
            partitions = [each for topic in self.topics().values() for each in topic.partitions.values()]
            return partitions and all(len(each.isrs) == len(each.replicas) for each in partitions)

        for broker in self.brokers.values():
            broker.await_start()
        wait_for(is_in_sync, 300)

    def __enter__(self):
        try:
            with ThreadPoolExecutor(len(NODES)) as threads:
                list(threads.map(Broker.start, self.brokers.values()))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for broker in self.brokers.values():
            if broker.process:
                broker.kill()
