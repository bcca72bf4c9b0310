"""Time and peak memory of whole commands, on synthetic Zeek logs of three sizes, on one core."""

import re
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import orjson

from benchmarks.running import beside_kafka, kafka_parser, pinned
from streamids.synthetic import scenarios
from streamids.synthetic.zeek import write_zeek
from tests.apache_kafka.deployment import Deployment, wait_for
from tests.programs import fetch, free_port

SIZES = 1000, 100_000, 1_000_000
API = """
import sys, streamids
detector = streamids.Detector()
for chunk in streamids.read_chunks(sys.argv[1]):
    detector.feed(chunk)
"""
# A child's own peak: the kernel's `ru_maxrss` would start from this process's size.
_PEAK = re.compile(r"VmHWM:\s*(\d+) kB")


def measure(arguments, environment, is_done=lambda: False):
    """Seconds and megabytes, until the process exits or `is_done`."""
    command = pinned([sys.executable, *arguments])
    started, peak = time.monotonic(), 0
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        while process.poll() is None and not is_done():
            if found := _PEAK.search(Path(f"/proc/{process.pid}/status").read_text()):
                peak = int(found[1])
            time.sleep(0.01)
        seconds = time.monotonic() - started
        assert not process.poll(), f"{command} failed"
        process.kill()
    return seconds, peak / 1000


def one_size(size, deployment, repeats):
    file, port = deployment.folder / "conn.log", free_port()
    write_zeek(scenarios.quiet(size), file)
    deployment.run("replay", file)
    deployment.run("worker", "--until-end")
    wait_for(lambda: deployment.read("metrics")[-1]["verdicts"] == size)

    def shows_everything():
        status, body = fetch(f"http://127.0.0.1:{port}/api/totals")
        return status == 200 and orjson.loads(body)["verdicts"] == size

    runs = {
        **{f"`{name}`": (["-m", "streamids", name, file],) for name in ("read", "scan", "evaluate")},
        "`tail verdicts --json`": (["-m", "streamids", "tail", "verdicts", "--json", "--until-end"],),
        "`console`, until up to date": (["-m", "streamids", "console", f"--port={port}"], shows_everything),
        "Python API": (["-c", API, file],),
    }
    for name, (arguments, *is_done) in runs.items():
        results = [measure(arguments, deployment.environment, *is_done) for _ in range(repeats)]
        yield name, "{:.1f} s, {:.0f} MB".format(*map(median, zip(*results, strict=True)))


def main():
    parser = kafka_parser(__doc__)
    options = parser.parse_args()
    with beside_kafka(options.broker) as (address, folder):
        for size in SIZES:
            with closing(Deployment(address, folder)) as deployment:
                for name, result in one_size(size, deployment, options.repeats):
                    print(f"| {name} | {size:,} flows | {result} |", flush=True)


if __name__ == "__main__":
    main()
