"""Every benchmark, one after another. `make bench ONLY="speed commands"` runs some."""

import os
import platform
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

SPEED = ("speed", "commands", "formats", "features", "host_view")
DETECTION = ("hunting", "label_free", "ablation", "labelled", "injected", "alerts", "peers")
GROUPS = {"performance": SPEED, "detection": DETECTION}

names = [name for given in sys.argv[1:] or GROUPS for name in GROUPS.get(given, [given])]
if unknown := set(names) - {*SPEED, *DETECTION}:
    sys.exit(f"{min(unknown)} is not one of: {', '.join((*GROUPS, *SPEED, *DETECTION))}")

processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
libraries = ", ".join(f"{name} {version(name)}" for name in ("jax", "polars", "confluent-kafka"))
print(f"{processor[1] if processor else platform.machine()}, {len(os.sched_getaffinity(0))} cores")
print(f"Python {platform.python_version()}, {libraries}")
for name in names:
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
