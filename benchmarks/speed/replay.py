"""`streamids replay` of JSON lines beside a bare produce loop: whole processes, pinned to one core."""

import subprocess
import sys
import time
from contextlib import closing

from benchmarks.running import pinned
from benchmarks.speed.ratios import in_turn, row
from streamids.kafka.reader import TopicReader
from streamids.synthetic.scenarios import quiet
from streamids.synthetic.zeek import write_zeek
from tests.apache_kafka.deployment import Deployment

FILES, FLOWS_IN_FILE = 30, 100_000

BARE_LOOP = """
import sys
from confluent_kafka import Producer

address, topic, *files = sys.argv[1:]
properties = {"enable.idempotence": True, "delivery.report.only.error": True}
producer = Producer({"bootstrap.servers": address, **properties})
for file in files:
    for line in open(file, "rb"):
        while True:
            try:
                producer.produce(topic, line[:-1])
                break
            except BufferError:
                producer.poll(0.01)
producer.flush()
"""


def rate(rig, name, files):
    with closing(Deployment(rig.address, rig.folder)) as deployment:
        deployment.create("flows")
        topic = deployment.topic("flows")
        arguments = ["-c", BARE_LOOP, rig.address, topic] if name == "bare" else ["-m", "streamids", "replay"]
        command, started = pinned([sys.executable, *arguments, *files]), time.monotonic()
        subprocess.run(command, env=deployment.environment, check=True, capture_output=True)
        seconds = time.monotonic() - started
        with TopicReader(deployment.settings, topic) as reader:
            assert reader.bounds(0)[1] == FILES * FLOWS_IN_FILE
    return FILES * FLOWS_IN_FILE / seconds


def replay(rig, repeats):
    files = [rig.folder / f"conn.{number}.log" for number in range(FILES)]
    write_zeek(quiet(FLOWS_IN_FILE), files[0])
    for file in files[1:]:
        file.hardlink_to(files[0])
    rates = in_turn(repeats, lambda: rate(rig, "replay", files), lambda: rate(rig, "bare", files))
    yield row("`replay` of synthetic Zeek JSON lines", "a bare produce loop", *rates, "70%")
