"""Real Zeek flows, repeated in time until there are enough to measure."""

from itertools import cycle, islice

import orjson

from benchmarks import streams
from streamids.formats.files import read_messages
from streamids.formats.settings import FormatSettings
from streamids.synthetic.office import START

CAPTURES = ("fiesta", "taidoor", "merlin", "zetaswitch", "m57")


def repeated_captures(flows):
    """Zeek JSON lines. Each capture's flows keep their order, and it follows the one before."""
    return list(islice(_endless([_records(name) for name in CAPTURES]), flows))


def _records(name):
    batches = read_messages([streams.DATA / "hunting" / name / "conn.log.xz"], FormatSettings())
    return [orjson.loads(value) for messages in batches for value in messages.values]


def _endless(captures):
    reached = START
    for records in cycle(captures):
        times = [record["ts"] for record in records]
        shift = reached - min(times)
        for record in records:
            # Zeek leaves out a field that is not set.
            given = {name: value for name, value in record.items() if value is not None}
            yield orjson.dumps(given | {"ts": round(record["ts"] + shift, 6)})
        reached = max(times) + shift
