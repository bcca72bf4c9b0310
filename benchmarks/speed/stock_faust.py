"""Our pipeline behind Faust's own topics, `take` and `send`, with `exactly_once`.

Its batches are as large as the worker's, so the two differ only in how they read and write Kafka.
"""

import importlib.machinery
import importlib.util
import sys

from benchmarks.peers.bridge import ROOT
from streamids.cli.runtime import configure

configure()
# Faust's Kafka transport does not import with the newest aiokafka, so it gets the peers' older one.
(peers,) = ROOT.glob(".venv-peers/lib/*/site-packages")
sys.path.append(str(peers))
spec = importlib.machinery.PathFinder.find_spec("aiokafka", [str(peers)])
sys.modules["aiokafka"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["aiokafka"])

import faust  # noqa: E402
import numpy as np  # noqa: E402

from streamids.pipeline.settings import StreamSettings  # noqa: E402
from streamids.pipeline.stream import Stream  # noqa: E402
from streamids.pipeline.verdicts import verdict_lines  # noqa: E402
from streamids.worker.settings import WorkerSettings  # noqa: E402

BATCH = WorkerSettings().batch_records

address, topic, prefix = sys.argv[1:]
app = faust.App(
    prefix,
    broker=f"kafka://{address}",
    value_serializer="raw",
    processing_guarantee="exactly_once",
    broker_commit_interval=0.5,
    stream_buffer_maxsize=BATCH,
    producer_linger=0.1,
    topic_partitions=1,
    web_enabled=False,
)
verdicts = app.topic(f"{prefix}.verdicts")
stream = Stream(StreamSettings(), topic, 0, live=False)


@app.agent(app.topic(topic))
async def detect(flows):
    offset = 0
    async for values in flows.take(BATCH, within=1):
        output = stream.consume(values, np.arange(offset, offset := offset + len(values)))
        for line in verdict_lines(output.verdicts):
            await verdicts.send(value=line)


faust.Worker(app, loglevel="ERROR", quiet=True).execute_from_commandline()
