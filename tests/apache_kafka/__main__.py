"""Run Apache Kafka in the foreground, on 127.0.0.1:KAFKA_PORT. Its data goes when it stops."""

import os
import signal
import sys
import tempfile
from contextlib import suppress

from tests.apache_kafka.broker import Broker
from tests.apache_kafka.jars import missing_tool

if reason := missing_tool():
    sys.exit(reason)
signal.signal(signal.SIGTERM, signal.default_int_handler)
port = int(os.environ.get("KAFKA_PORT") or 9092)
# As on a stock broker, so that any producer can write to a new topic.
stock = {"auto.create.topics.enable": "true"}
with (
    suppress(KeyboardInterrupt),
    tempfile.TemporaryDirectory(prefix="streamids-kafka-") as folder,
    Broker(folder, port, quick=False, properties=stock) as broker,
):
    print(f"Apache Kafka is listening on {broker.address}. Ctrl-C stops it and deletes its data.", flush=True)
    broker.process.wait()
    sys.exit(f"Apache Kafka stopped:\n{broker.log.read_text()[-3000:]}")
