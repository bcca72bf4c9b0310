"""Short ways for tests to read something and look at the result."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import orjson

from streamids.formats.files import read_files
from streamids.formats.messages import MessageParser
from streamids.formats.settings import FormatSettings


@dataclass
class Result:
    rows: list = field(default_factory=list)
    """Dictionaries in input order, each with its layout's name."""
    rejects: list = field(default_factory=list)
    """(index, cause)"""
    skipped: int = 0
    extra: int = 0
    """How many more records than messages there were."""
    notes: list = field(default_factory=list, compare=False)

    def add(self, parsed, before=0):
        rows = [
            row | {"layout": found.layout.name} for found in parsed.records for row in found.frame.to_dicts()
        ]

        def place(index):
            return before + (int(parsed.places.messages[index]) if parsed.places else index)

        self.rows += [
            row | {"index": place(row["index"])} for row in sorted(rows, key=lambda row: row["index"])
        ]
        self.rejects += [(place(reject.index), reject.cause) for reject in parsed.rejects]
        self.extra += len(parsed.places.messages) - parsed.places.messages[-1] - 1 if parsed.places else 0
        self.skipped += parsed.skipped
        self.notes += parsed.notes

    def column(self, name):
        return [row[name] for row in self.rows]

    def values(self):
        """The rows without their positions."""
        return [{name: value for name, value in row.items() if name != "index"} for row in self.rows]


def read(*paths, **settings):
    result = Result()
    for parsed in read_files(paths, FormatSettings(**settings)):
        result.add(parsed)
    return result


def read_bytes(content, **settings):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "flows.log")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read(path, **settings)


def parse(messages, batch=None, parser=None, fast=True, **settings):
    """Dictionaries are sent as JSON."""
    values = [orjson.dumps(message) if isinstance(message, dict) else message for message in messages]
    parser = parser or MessageParser(FormatSettings(**settings), fast=fast)
    result, step = Result(), batch or len(values) or 1
    for start in range(0, len(values), step):
        result.add(parser.parse(values[start : start + step]), start)
    return result
