"""Quix Streams with River's Half-Space Trees, exactly once. Runs in the peers' environment.

It gets the easier job: eight plain features, River's default forest, and no snapshots of the model.
"""

import sys
from math import log1p

from quixstreams import Application
from river.anomaly import HalfSpaceTrees

FIELDS = (
    *("duration", "orig_ip_bytes", "resp_ip_bytes", "orig_pkts", "resp_pkts"),
    *("orig_bytes", "id.orig_p", "id.resp_p"),
)

address, topic, prefix = sys.argv[1:]
app = Application(
    address,
    consumer_group=prefix,
    auto_offset_reset="earliest",
    processing_guarantee="exactly-once",
    commit_interval=0.5,
    consumer_extra_config={"fetch.queue.backoff.ms": 5},
    producer_extra_config={"linger.ms": 100, "compression.type": "lz4"},
    loglevel="WARNING",
)
trees = HalfSpaceTrees(seed=0)


def judge(flow):
    features = {name: log1p(flow.get(name) or 0) / 25 for name in FIELDS}
    score = trees.score_one(features)
    trees.learn_one(features)
    return {"sensor_id": flow["uid"], "score": score, "anomaly": score > 0.9}


app.dataframe(app.topic(topic)).apply(judge).to_topic(app.topic(f"{prefix}.verdicts"))
app.run()
