"""`python -m tests.faults`: a long series of faults on a cluster of its own."""

import argparse
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from tests.apache_kafka.cluster import Cluster
from tests.apache_kafka.deployment import Deployment
from tests.faults import audit, chaos
from tests.faults.evidence import gather

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--faults", type=int, default=200)
parser.add_argument("--only", nargs="+", choices=chaos.FAULTS, default=chaos.FAULTS, metavar="FAULT")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--rate", type=int, default=60, help="records a second")
parser.add_argument("--detector", default="adaptive")
parser.add_argument("--no-transactions", action="store_true", help="switch them off, and see it fail")
parser.add_argument("--logs", type=Path, help="keep the logs, and the brokers' data, in this new folder")
arguments = parser.parse_args()

deck = [fault for fault in arguments.only for _ in range(chaos.FAULTS[fault])]
shuffler = random.Random(arguments.seed)
faults = [fault for _ in range(0, arguments.faults, len(deck)) for fault in shuffler.sample(deck, len(deck))]
struck = Counter()


def report(fault):
    struck[fault] += 1
    print(f"{time.strftime('%X')}  {struck.total():3}  {fault}", file=sys.stderr, flush=True)


signal.signal(signal.SIGTERM, signal.default_int_handler)
with tempfile.TemporaryDirectory() as temporary:
    folder = arguments.logs or Path(temporary)
    options = ("--detector", arguments.detector)
    module = "tests.faults.without_transactions" if arguments.no_transactions else "streamids"
    with Cluster(folder) as cluster, closing(Deployment(cluster.address, folder)) as deployment:
        run = chaos.run(
            cluster,
            deployment,
            faults[: arguments.faults],
            arguments.seed,
            arguments.rate,
            options,
            module,
            report,
        )
        evidence = gather(deployment, run, options)

totals, errors = audit.totals(evidence), audit.errors(evidence)
for name, count in {"faults": struck.total(), **struck, **totals}.items():
    print(f"{name.replace('_', ' '):40}{count:>10,}")
for name, cases in errors.items():
    print(f"{name:40}{len(cases):>10,}", *cases[:20], sep="\n    ")
passed = all(totals.values()) and not any(errors.values())
print("passed" if passed else "FAILED")
sys.exit(not passed)
