"""`python -m tests.faults`: a long series of faults on a broker of its own."""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from tests.apache_kafka.broker import Broker
from tests.apache_kafka.deployment import Deployment
from tests.faults.audit import audit
from tests.faults.chaos import FAULTS, WEIGHTS, Chaos

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--faults", type=int, default=100)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--rate", type=int, default=300, help="flows a second")
parser.add_argument("--detector", default="adaptive")
parser.add_argument("--no-transactions", action="store_true", help="switch them off, and see it fail")
parser.add_argument("--logs", type=Path, help="keep the workers' logs in this folder")
arguments = parser.parse_args()

deck = [fault for fault, weight in zip(FAULTS, WEIGHTS, strict=True) for _ in range(weight)]
shuffler = random.Random(arguments.seed)
faults = [fault for _ in range(0, arguments.faults, len(deck)) for fault in shuffler.sample(deck, len(deck))]
struck, started = Counter(), time.monotonic()


def report(fault):
    struck[fault] += 1
    print(f"{time.monotonic() - started:5.0f} s  {struck.total():3}  {fault}", file=sys.stderr, flush=True)


with tempfile.TemporaryDirectory() as folder, Broker(Path(folder, "kafka")) as broker:
    logs = arguments.logs or Path(folder)
    logs.mkdir(parents=True, exist_ok=True)
    with closing(Deployment(broker.address, logs)) as deployment:
        options = ("--detector", arguments.detector)
        module = "tests.faults.without_transactions" if arguments.no_transactions else "streamids"
        chaos = Chaos(deployment, broker, arguments.seed, options, module)
        chaos.run(faults[: arguments.faults], arguments.rate, report)
        result = audit(deployment, options)

for name, value in {"faults": struck.total(), **struck, **vars(result)}.items():
    print(f"{name.replace('_', ' '):26}{value:>12,}")
print("passed" if result.passed else "FAILED")
sys.exit(not result.passed)
