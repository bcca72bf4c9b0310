"""`streamids replay` of JSON lines beside a bare produce loop: whole processes, pinned to one core."""

import resource
import statistics
import subprocess
import sys
import time
from contextlib import closing

from benchmarks.running import CORES, beside_kafka, kafka_parser
from streamids.kafka.reader import TopicReader
from streamids.synthetic.scenarios import quiet
from streamids.synthetic.zeek import write_zeek
from tests.apache_kafka.deployment import Deployment

FLOWS_IN_FILE = 100_000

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


def cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(name, address, folder, files):
    """Wall and CPU seconds, on a new topic."""
    with closing(Deployment(address, folder)) as deployment:
        deployment.create("flows")
        topic = deployment.topic("flows")
        arguments = {"bare": ["-c", BARE_LOOP, address, topic], "replay": ["-m", "streamids", "replay"]}[name]
        command = ["taskset", "-c", str(CORES[-1]), sys.executable, *arguments, *files]
        wall, cpu = time.monotonic(), cpu_of_children()
        subprocess.run(command, env=deployment.environment, check=True, capture_output=True)
        seconds = time.monotonic() - wall, cpu_of_children() - cpu
        with TopicReader(deployment.settings, topic) as reader:
            assert reader.bounds(0)[1] == len(files) * FLOWS_IN_FILE
    return seconds


def main():
    parser = kafka_parser(__doc__)
    parser.add_argument(
        "--files", type=int, default=30, help=f"of {FLOWS_IN_FILE:,} synthetic Zeek flows each"
    )
    arguments = parser.parse_args()
    with beside_kafka(arguments.broker) as (address, folder):
        files = [folder / f"conn.{number}.log" for number in range(arguments.files)]
        write_zeek(quiet(FLOWS_IN_FILE), files[0])
        for file in files[1:]:
            file.hardlink_to(files[0])
        runs = {"bare": [], "replay": []}
        for _ in range(arguments.repeats):
            for name, seconds in runs.items():
                seconds.append(measure(name, address, folder, files))
    flows = len(files) * FLOWS_IN_FILE
    print("| what | measured | target |\n|---|---|---|")
    for place, clock in enumerate(("second", "CPU second")):
        bare, replay = (flows / statistics.median(run[place] for run in runs[name]) for name in runs)
        print(
            f"| `replay` of {flows:,} JSON lines beside a bare produce loop, per {clock} "
            f"| {replay / bare:.0%} ({replay:,.0f} against {bare:,.0f}) | 70% |"
        )


if __name__ == "__main__":
    main()
