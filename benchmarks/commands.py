"""Time and peak memory of whole commands on two cores, with a small and a large synthetic input."""

import sys
from contextlib import closing
from math import ceil

import orjson

from benchmarks.process import STREAMIDS, Process
from benchmarks.running import BOTH_CORES, beside_kafka, kafka_parser
from benchmarks.tables import print_table
from streamids.synthetic.intrusions import LEAST_DESKS
from streamids.synthetic.scenarios import compromised_office
from streamids.synthetic.zeek import mixed_lines
from tests.apache_kafka.deployment import Deployment
from tests.formats import encoders, writers
from tests.notify.receivers import Web, alert
from tests.programs import fetch, free_port

HOSTS = 1000
LARGE_PCAP, LARGE_QUEUE, SMALL_SHARE = 20_000, 5000, 1 / 25
NEW_RECORDS = 1000


class Commands:
    """A row is a command, its input, and its seconds and peak memory."""

    def __init__(self, deployment, share):
        self._deployment, self._share = deployment, share
        self._folder = deployment.folder / deployment.prefix
        self._folder.mkdir()
        traffic, intrusions = compromised_office(hosts=max(round(HOSTS * share), LEAST_DESKS), days=1)
        self._flows, self._host = traffic.flows.height, intrusions[0].host
        self._lines = [line + b"\n" for line in mixed_lines(traffic)]
        self._log = self._folder / "zeek.log"
        self._log.write_bytes(b"".join(self._lines))
        self._records = f"{len(self._lines):,} records"

    def _time(self, *arguments, is_done=lambda: False):
        with closing(Process([*STREAMIDS, *arguments], BOTH_CORES, self._deployment.environment)) as process:
            return f"{process.wait(is_done):.1f} s, {process.peak_memory / 1e6:,.0f} MB"

    def warm_up(self):
        """Fill the compilation cache."""
        for command in ("scan", "evaluate"):
            self._time(command, self._log)

    def files(self):
        for command in ("read", "scan", "evaluate"):
            yield f"`{command}`", self._records, self._time(command, self._log)
        report = self._folder / "report.html"
        yield "`scan --report`", self._records, self._time("scan", self._log, "--report", report)

    def state(self):
        growing = self._folder / "growing.log"
        scan = "scan", growing, "--state", self._folder / "state"
        growing.write_bytes(b"".join(self._lines[:-NEW_RECORDS]))
        yield "`scan --state`, first run", self._records, self._time(*scan)
        with growing.open("ab") as log:
            log.writelines(self._lines[-NEW_RECORDS:])
        yield "`scan --state`, once the log has grown", f"{NEW_RECORDS:,} more", self._time(*scan)

    def pcap(self):
        flows, file = writers.made_up_flows(ceil(LARGE_PCAP * self._share)), self._folder / "capture.pcap"
        file.write_bytes(encoders.capture_file(flows))
        yield "`scan` of a packet capture", f"{len(flows):,} short flows", self._time("scan", file)

    def kafka(self):
        port = free_port()

        def shows_everything():
            status, body = fetch(f"http://127.0.0.1:{port}/api/totals")
            return status == 200 and orjson.loads(body)["verdicts"] == self._flows

        yield "`replay`", self._records, self._time("replay", self._log)
        yield "`worker --until-end`", self._records, self._time("worker", "--until-end")
        yield "`host`", self._records, self._time("host", self._host)
        tail = self._time("tail", "verdicts", "--json", "--until-end")
        yield "`tail verdicts --json`", f"{self._flows:,} verdicts", tail
        console = self._time("console", f"--port={port}", is_done=shows_everything)
        yield "`console`, until up to date", self._records, console

    def notify(self):
        count = ceil(LARGE_QUEUE * self._share)
        if not self._deployment.partitions("alerts"):
            self._deployment.create("alerts")
        self._deployment.produce("alerts", [alert(number) for number in range(count)])
        with closing(Web().start()) as web:
            result = self._time("notify", "--to", web.url, "--until-end")
            assert len(web.told()) >= count, "some alerts were not told"
        yield "`notify --until-end` to a local webhook", f"{len(web.told()):,} alerts", result


def _side_by_side(small, large):
    for (name, *cells), (_, *more) in zip(small, large, strict=True):
        yield name, *cells, *more


def main():
    options = kafka_parser(__doc__).parse_args()
    with (
        beside_kafka(options.broker) as (address, folder),
        closing(Deployment(address, folder)) as one,
        closing(Deployment(address, folder)) as other,
    ):
        small, large = Commands(one, options.size * SMALL_SHARE), Commands(other, options.size)
        small.warm_up()
        parts = (Commands.files, Commands.state, Commands.pcap, Commands.kafka, Commands.notify)
        rows = ((part.__name__, _side_by_side(part(small), part(large))) for part in parts)
        failed = print_table(("command, one round", "small input", "", "large input", ""), rows)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
