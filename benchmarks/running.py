"""The command lines that several benchmarks share."""

import argparse
import os
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.apache_kafka.broker import Broker

# The last one is the measured core.
CORES = sorted(os.sched_getaffinity(0))


def pinned(command, core=0):
    """`core` counts back from the measured one."""
    return ["taskset", "--cpu-list", str(CORES[(-1 - core) % len(CORES)]), *map(str, command)]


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
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--broker", help="a running broker to use, in place of a new one")
    return parser


@contextmanager
def beside_kafka(address):
    """Yield a broker's address and a scratch folder, and keep it and us off the measured core."""
    os.sched_setaffinity(0, CORES[:-1] or CORES)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        yield address or stack.enter_context(Broker(folder / "kafka", quick=False)).address, folder
