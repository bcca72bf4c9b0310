"""The messages that are measured on."""

from benchmarks import streams
from benchmarks.speed.captures import captures_across_hosts, repeated_captures
from streamids.formats.files import read_messages
from streamids.formats.settings import FormatSettings
from streamids.synthetic import scenarios
from streamids.synthetic.zeek import zeek_lines

TITLES = {
    "real": "real Zeek flows repeated in time",
    "hosts": "real flows and names repeated across hosts",
    "quiet": "the generator's flows",
    "flood": "the generator's flood",
    "kdd99": "KDD99 JSON",
}
COUNTS = {"real": 1_000_000, "hosts": 600_000, "quiet": 1_000_000, "flood": 500_000, "kdd99": 500_000}


def records(name, count):
    if name == "kdd99":
        paths = [streams.DATA / file for file in streams.SOURCES[name].files]
        return [value for batch in read_messages(paths, FormatSettings()) for value in batch.values][:count]
    if name in ("real", "hosts"):
        return (repeated_captures if name == "real" else captures_across_hosts)(count)
    flows = {"quiet": scenarios.quiet, "flood": scenarios.flooded}[name](count)
    return zeek_lines(flows, labelled=False)
