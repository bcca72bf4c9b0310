"""`streamids replay` of JSON lines beside a bare produce loop: whole processes, pinned to one core."""

import sys
from contextlib import closing
from functools import partial

from benchmarks.process import STREAMIDS, Process
from benchmarks.running import MEASURED_CORE
from benchmarks.tables import in_turn, ratio
from streamids.synthetic.scenarios import quiet
from streamids.synthetic.zeek import write_zeek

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


def _rate(rig, files, flows, *, bare):
    with rig.run() as run:
        command = (
            [sys.executable, "-c", BARE_LOOP, rig.address, run.topic] if bare else [*STREAMIDS, "replay"]
        )
        with closing(Process([*command, *files], MEASURED_CORE, run.deployment.environment)) as process:
            seconds = process.wait()
        assert run.detect.end() == flows
    return flows / seconds


def replay(rig):
    files = [rig.folder / f"conn.{number}.log" for number in range(FILES)]
    write_zeek(flows := quiet(rig.sized(FLOWS_IN_FILE)), files[0])
    for file in files[1:]:
        file.hardlink_to(files[0])
    sides = (partial(_rate, rig, files, FILES * flows.height, bare=bare) for bare in (False, True))
    yield "`replay` of JSON lines against a bare produce loop", "", *ratio(*in_turn(rig.repeats, *sides))
