"""One Apache Kafka node in KRaft mode, on loopback."""

import subprocess
import time
from pathlib import Path

from tests.apache_kafka.jars import classpath
from tests.programs import free_port

CLUSTER_ID = "c3RyZWFtaWRzLXRlc3RzLg"
START_SECONDS = 180
QUICK_JVM = ("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
# As Kafka's own start script sets it.
STOCK_JVM = ("-Xms1g", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-XX:InitiatingHeapOccupancyPercent=35")

SINGLE_NODE = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 2,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 2,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "auto.create.topics.enable": "false",
    "log.cleaner.dedupe.buffer.size": 16 << 20,
    "log.index.size.max.bytes": 1 << 20,
    "num.network.threads": 2,
    "num.io.threads": 4,
    # A killed node may register again only once its old session has lapsed.
    "broker.session.timeout.ms": 6000,
    "broker.heartbeat.interval.ms": 500,
}


class Broker:
    """Keeps its data in `folder`, so that it survives `kill` and `start`.

    With `secured`, it has the further listeners of `security.LISTENERS`, and enforces ACLs.
    `quick` trades the JVM's top speed for a fast start: benchmarks turn it off.
    `controller` is the address of its controller listener, which the other nodes of a cluster must know.
    """

    def __init__(
        self, folder, port=None, *, secured=False, quick=True, properties=None, controller=None, heap="1g"
    ):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.log = self.folder / "broker.log"
        self.process = None
        self._quick, self._heap = quick, heap
        self._config = self.folder / "server.properties"
        protocols = {"PLAINTEXT": "PLAINTEXT"}
        self.security = None
        if secured:
            from tests.apache_kafka.security import LISTENERS, Security

            self.security = Security(self.folder)
            protocols |= LISTENERS
        self.addresses = {name: f"127.0.0.1:{free_port()}" for name in protocols}
        if port:
            self.addresses["PLAINTEXT"] = f"127.0.0.1:{port}"
        self.address = self.addresses["PLAINTEXT"]
        self._write_config(protocols, controller or f"127.0.0.1:{free_port()}", properties or {})

    def start(self):
        self.launch()
        self.await_start()
        return self

    def launch(self):
        if not (self.folder / "data" / "meta.properties").exists():
            self._format()
        with self.log.open("w") as log:
            command = self._java("kafka.Kafka", self._config)
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def await_start(self):
        deadline = time.monotonic() + START_SECONDS
        while "Kafka Server started" not in self.log.read_text():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"Apache Kafka did not start:\n{self.log.read_text()[-3000:]}")
            time.sleep(0.2)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(30)
        except subprocess.TimeoutExpired:
            self.kill()

    def restart(self):
        """Crash and come back, on the same ports and with the same data."""
        self.kill()
        self.start()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def _write_config(self, protocols, controller, overrides):
        listeners = ",".join(f"{name}://{address}" for name, address in self.addresses.items())
        protocol_map = ",".join(f"{name}:{protocol}" for name, protocol in protocols.items())
        properties = {
            **SINGLE_NODE,
            "log.dirs": self.folder / "data",
            "controller.quorum.voters": f"1@{controller}",
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": f"{protocol_map},CONTROLLER:PLAINTEXT",
            **(self.security.broker_properties() if self.security else {}),
            **overrides,
        }
        self._config.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))

    def _format(self):
        accounts = self.security.format_arguments() if self.security else []
        arguments = ["format", "--cluster-id", CLUSTER_ID, "--config", self._config, *accounts]
        done = subprocess.run(
            self._java("kafka.tools.StorageTool", *arguments), capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"Apache Kafka's storage tool failed:\n{done.stdout}{done.stderr}")

    def _java(self, main_class, *arguments):
        return [
            "java",
            f"-Xmx{self._heap}",
            *(QUICK_JVM if self._quick else STOCK_JVM),
            "-Djava.net.preferIPv4Stack=true",
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
            *("-cp", classpath(), main_class, *arguments),
        ]
