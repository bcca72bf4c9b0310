"""Made-up verdicts, and both halves of alerting joined as the worker joins them."""

import orjson
import polars as pl

from streamids.alerts.grouping import Grouper
from streamids.alerts.scored import Scored
from streamids.alerts.settings import AlertSettings
from streamids.alerts.shapes import native
from streamids.alerts.summary import Summariser
from streamids.formats.records import FLOW_COLUMNS

NOON = 1_700_049_600.0
HOST, SERVER, REMOTE = "10.0.0.5", "10.0.0.80", "203.0.113.9"
UNANSWERED = {"state": "S0", "dst_packets": 0, "dst_bytes": 0}

VERDICT = {
    "score": pl.Float32,
    "threshold": pl.Float32,
    "anomaly": pl.Boolean,
    "warming_up": pl.Boolean,
    "likely_class": pl.String,
}
_ORDINARY = {
    "src_ip": HOST,
    "src_port": 50_000,
    "dst_ip": REMOTE,
    "dst_port": 443,
    "protocol": "tcp",
    "duration": 0.5,
    "src_bytes": 500,
    "dst_bytes": 4000,
    "src_packets": 6,
    "dst_packets": 7,
    "state": "SF",
    "sensor_id": "C1",
    "direction": "outbound",
}
ANOMALOUS = {"score": 2.0, "threshold": 1.0, "anomaly": True, "warming_up": False, "likely_class": None}


def flow(second=0, **fields):
    return _ORDINARY | ANOMALOUS | {"time": NOON + second} | fields


def normal(second, count=5):
    return [flow(second, anomaly=False, score=0.1)] * count


def address(number, first=198):
    return f"{first}.{number >> 16 & 255}.{number >> 8 & 255}.{number & 255}"


def scan(count=200, every=1.0, start=0, **fields):
    fields = UNANSWERED | {"dst_port": 445, "direction": "internal"} | fields
    return [flow(start + n * every, dst_ip=address(n + 256, 10), **fields) for n in range(count)]


def inbound(count, every, start=0, **fields):
    """Each flow from another source."""
    fields = UNANSWERED | {"dst_ip": SERVER, "dst_port": 80, "direction": "inbound"} | fields
    return [flow(start + n * every, src_ip=address(n), **fields) for n in range(count)]


def listing(*values):
    return {"count": len(values), "top": [{"value": value, "flows": 60} for value in values]}


def finding(kind="beacon", host=HOST, peer=REMOTE, site=None, **fields):
    return {
        "type": "finding",
        "key": f"{kind} {site} {host} {peer}",
        "site": site,
        "topics": ["flows"],
        "kind": kind,
        "host": host,
        "peer": peer,
        "risk": 70,
        "title": f"{kind} from {host} to {peer}",
        "summary": f"{host} called {peer} every minute.",
        "technique": {"id": "T1071", "name": "Application Layer Protocol"},
        "evidence": {"calls": 60},
        "series": {"pauses": [60.0, 61.0]},
        "first_time": NOON,
        "last_time": NOON + 3600,
        "direction": "outbound",
        "flows": 60,
        "unanswered": 0,
        "src_bytes": 30_000,
        "dst_bytes": 240_000,
        "sources": listing(host),
        "destinations": listing(REMOTE),
        "services": listing("tcp/443"),
        "names": listing(),
        "timeline": {"seconds": 3600, "buckets": [{"time": int(NOON), "flows": 60}]},
        "samples": [],
    } | fields


def withdrawal(found):
    return {"type": "withdrawal", "key": found["key"]}


def by_time(*streams):
    return sorted((row for stream in streams for row in stream), key=lambda row: row["time"])


def flow_frame(rows):
    schema = FLOW_COLUMNS | VERDICT | {"sensor_id": pl.String, "direction": pl.String}
    failed = pl.col("state").is_in(["S0", "REJ"]).fill_null(False)
    frame = pl.DataFrame(rows, schema=schema | {"reply": pl.Boolean})
    return frame.with_columns(pl.col("reply").fill_null(False), failed=failed)


class Deployment:
    def __init__(self, **settings):
        self.settings = AlertSettings(**settings)
        self.grouper = Grouper(self.settings)
        self.summarisers, self.offsets = {}, {}
        self.summaries, self.messages, self.explained = [], [], []
        self.now = 1_800_000_000.0

    def summariser(self, partition=0):
        return self.summarisers.setdefault(partition, Summariser(self.settings))

    def feed(self, rows, batch=None, partition=0, layout="flow", topic="flows"):
        frame = rows if isinstance(rows, pl.DataFrame) else flow_frame(rows)
        for part in frame.iter_slices(batch or frame.height or 1):
            start = self.offsets.get(partition, 0)
            self.offsets[partition] = start + part.height
            part = part.with_columns(offset=pl.int_range(start, start + part.height))
            scored = Scored(topic, partition, layout, part, self._evidence(partition, start, layout))
            summaries = orjson.loads(orjson.dumps(self.summariser(partition).summarise(scored)))
            self.summaries += summaries
            self.messages += self.grouper.absorb(summaries, self.now)
        return self

    def tell(self, *messages):
        self.summaries += messages
        self.messages += self.grouper.absorb(orjson.loads(orjson.dumps(messages)), self.now)
        return self

    def wait(self, seconds):
        self.now += seconds
        self.messages += self.grouper.tick(self.now)
        return self

    def restart(self):
        state = orjson.loads(orjson.dumps(self.grouper.dump()))
        self.grouper = Grouper(self.settings)
        self.grouper.restore(state)
        for partition, old in self.summarisers.items():
            self.summarisers[partition] = Summariser(self.settings)
            self.summarisers[partition].restore(orjson.loads(orjson.dumps(old.dump())))

    def published(self):
        """The latest form of each alert that stands."""
        latest = {alert["id"]: alert for alert in map(native, self.messages)}
        return [alert for alert in latest.values() if not alert["ended"]]

    def review(self):
        self.grouper.review(self.now)
        return self.wait(0)

    def final(self):
        self.messages += self.grouper.finish()
        return sorted(self.published(), key=lambda alert: -alert["risk"])

    def _evidence(self, partition, start, layout):
        def explain(rows):
            self.explained.append(len(rows))
            driver = {"feature": "src_bytes", "description": "bytes sent", "observed": 500.0}
            return [
                {
                    "id": f"flows:{partition}:{start + row}",
                    "example": {"layout": layout, "features": {"src_bytes": 6.2, "state": "SF"}},
                    "drivers": [driver | {"expected": 40.0, "share": 0.8}],
                }
                for row in rows
            ]

        return explain
