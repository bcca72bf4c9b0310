"""Benchmarks, one after another: `make bench`, `make bench ONLY="formats hunting"` or `ONLY=all`."""

import argparse
import os
import platform
import re
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

import psutil

USUAL = {"speed": "speed targets scale", "commands": "commands", "captures": "hunting captures"}
SPEED = {"more-speed": "speed more"} | {name: name for name in ("formats", "features", "host_view")}
DETECTION = ("hunting", "label_free", "ablation", "labelled", "injected", "alerts", "peers")
COMMANDS = USUAL | SPEED | {name: name for name in DETECTION}
PERFORMANCE = ("speed", "commands", *SPEED)
GROUPS = {"performance": PERFORMANCE, "detection": DETECTION, "all": (*PERFORMANCE, *DETECTION)}
RESIZABLE = ("speed", "commands", "more-speed")


def print_hardware():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = psutil.virtual_memory().total / 2**30
    print(
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, {memory:.0f} GiB"
    )
    libraries = ", ".join(f"{name} {version(name)}" for name in ("jax", "polars", "confluent-kafka"))
    print(f"Python {platform.python_version()}, {libraries}. Load at the start: {os.getloadavg()[0]:.1f}")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(GROUPS | COMMANDS)}")
parser.add_argument("--size", default="1", help=f"scales the inputs of {', '.join(RESIZABLE)}")
arguments = parser.parse_args()
names = [name for given in arguments.names or USUAL for name in GROUPS.get(given, [given])]
if unknown := set(names) - COMMANDS.keys():
    parser.error(f"{min(unknown)} is not one of: {', '.join(GROUPS | COMMANDS)}")

print_hardware()
failed, started = [], time.monotonic()
for name in names:
    print(f"\n## {name}\n", flush=True)
    command = f"benchmarks.{COMMANDS[name]}".split() + ["--size", arguments.size] * (name in RESIZABLE)
    if subprocess.run([sys.executable, "-m", *command]).returncode:
        failed.append(name)
    print(f"\n{(time.monotonic() - started) / 60:.1f} minutes so far.", flush=True)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
