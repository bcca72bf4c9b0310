"""The command lines that several benchmarks share."""

import argparse
import os
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.apache_kafka.broker import Broker

_CORES = sorted(os.sched_getaffinity(0))
# The broker and the benchmark itself keep off the measured core.
MEASURED_CORE, OTHER_CORE, BOTH_CORES = _CORES[-1:], _CORES[-2:][:1], _CORES[-2:]


def pinned(command, cores):
    return ["taskset", "--cpu-list", ",".join(map(str, cores)), *map(str, command)]


def run_parts(description, *parts):
    """Run the named parts, or all of them. Each takes the seeds."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(by_name))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.parts:
        by_name[name](range(arguments.seeds))


def kafka_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--size", type=float, default=1.0, help="scales every input: 0.05 makes a quick trial"
    )
    parser.add_argument("--broker", help="a running broker to use, in place of a new one")
    return parser


@contextmanager
def beside_kafka(address):
    """Yield a broker's address and a scratch folder, and keep it and us off the measured core."""
    os.sched_setaffinity(0, _CORES[:-1] or _CORES)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        yield address or stack.enter_context(Broker(folder / "kafka", quick=False)).address, folder
