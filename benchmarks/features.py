"""The cost of flow features, and their memory under a flood. The traffic is synthetic.

python -m benchmarks.features [--sources N]
"""

import argparse
import time

import numpy as np
import polars as pl
import psutil

from streamids.features.flow import FlowFeatures
from streamids.features.settings import FeatureSettings
from streamids.formats.messages import MessageParser
from streamids.formats.settings import FormatSettings
from streamids.pipeline import snapshot
from streamids.synthetic import scenarios
from streamids.synthetic.connections import dotted
from streamids.synthetic.zeek import zeek_lines

FLOWS = 300_000
BATCH = 10_000


def seconds_per_batch(flows: pl.DataFrame, size: int) -> float:
    """The median CPU time, over all threads."""
    features, times = FlowFeatures(FeatureSettings()), []
    for batch in flows.head(size * 200).iter_slices(size):
        began = time.process_time()
        features.advance(batch)
        times.append(time.process_time() - began)
    return float(np.median(times))


def seconds_to_parse(flows: pl.DataFrame) -> float:
    lines, parser, times = zeek_lines(flows.head(BATCH)), MessageParser(FormatSettings()), []
    for _ in range(9):
        began = time.process_time()
        parser.parse(lines)
        times.append(time.process_time() - began)
    return float(np.median(times))


def speed() -> None:
    quiet, flood = scenarios.quiet(FLOWS), scenarios.flooded(FLOWS)
    as_ipv6 = ("fd00::" + pl.col("src_ip", "dst_ip").str.replace_all(".", ":", literal=True)).name.keep()
    parsing = seconds_to_parse(quiet)
    print(f"batches of {BATCH:,}       us per flow   against parsing their Zeek JSON")
    for name, flows in {
        "quiet": quiet,
        "flood": flood,
        "quiet, IPv6": quiet.with_columns(as_ipv6),
        "flood, IPv6": flood.with_columns(as_ipv6),
    }.items():
        seconds = seconds_per_batch(flows, BATCH)
        print(f"  {name:20}{seconds / BATCH * 1e6:12.2f}{seconds / parsing:10.2f}x")
    print(f"a batch of 10 flows: {seconds_per_batch(quiet, 10) * 1e3:.2f} ms")


def memory(sources: int) -> None:
    features, process = FlowFeatures(FeatureSettings()), psutil.Process()
    template = scenarios.flooded(2 * BATCH).tail(BATCH)
    print("\ndistinct sources   resident MB   snapshot MB")
    for seen in range(BATCH, sources + 1, BATCH):
        addresses = dotted((11 << 24) + np.arange(seen - BATCH, seen))
        features.advance(template.with_columns(src_ip=addresses, time=pl.col("time") + seen / BATCH))
        if seen % max(sources // 5 // BATCH * BATCH, BATCH) == 0:
            resident, stored = process.memory_info().rss, len(snapshot.encode(features.dump()))
            print(f"{seen:16,}{resident / 1e6:14.0f}{stored / 1e6:14.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sources", type=int, default=10_000_000)
    memory(parser.parse_args().sources)
    speed()


if __name__ == "__main__":
    main()
