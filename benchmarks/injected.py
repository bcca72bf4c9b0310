"""Do synthetic attacks raise alerts when they are put into real benign traffic, from a cold start?"""

import argparse
from functools import partial

import numpy as np

from benchmarks import streams
from benchmarks.flow_runs import run
from streamids.formats.records import ATTACK, BENIGN
from streamids.synthetic import attacks
from streamids.synthetic.connections import HOUR

ATTACKS = {
    "sweep, 1 a minute": attacks.slow_scan,
    "sweep, 1 in 5 minutes": partial(attacks.slow_scan, pause=300, probes=48),
    "port scan, 2 a minute": partial(attacks.slow_scan, pause=30, target="192.168.1.20"),
    "beacon, 1 minute, 20% jitter": attacks.beacon,
    "beacon, 30 s, 50% jitter": partial(attacks.beacon, period=30, jitter=0.5, hours=1),
    "beacon, 5 minutes, 10% jitter": partial(attacks.beacon, period=300, jitter=0.1),
    "upload, 200 MB": partial(attacks.upload, megabytes=200),
    "upload, 2 GB": partial(attacks.upload, megabytes=2000),
    "upload, 500 MB in 100 parts": partial(attacks.upload, parts=100),
}
# These begin during warm-up: an hour before the capture's 700th flow, but not before its 300th.
EARLY_ATTACKS = {
    "sweep, begun in warm-up": attacks.slow_scan,
    "beacon, begun in warm-up": attacks.beacon,
}


def benign_days():
    for name in ("ctu-sme-11-quiet", "dapt-monday"):
        yield name, streams.load(name).frame
    for name in ("ctu-normal-42", "iot23-42-1"):
        yield f"{name}, benign rows", streams.load(name).frame.filter(label=BENIGN)


def result(day, title, seed):
    """The worst alert on the attack, and the share of its flows that were flagged."""
    # By place and not by time, since some files are far from the order of their times.
    start = day["time"].cum_max()[int(day.height * np.random.default_rng(seed).uniform(0.45, 0.7))]
    if title in EARLY_ATTACKS:
        start = max(day["time"][700] - HOUR, day["time"][300])
    added = (ATTACKS | EARLY_ATTACKS)[title](day["src_ip"].mode().sort()[0], start, seed=seed)
    outcome = run(attacks.inject(day, added), seed)
    flagged = outcome.flows.filter(label=ATTACK)["anomaly"].mean()
    return f"{outcome.severity(added['attack_class'][0]):>8} {flagged:4.0%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)
    for name, day in benign_days():
        print(f"\n{name}: severity of the alert, and flows flagged, per seed")
        print(
            f"  {'medium or above with no attack':32}",
            *(f"{len(run(day, seed).serious):13}" for seed in seeds),
        )
        for title in ATTACKS | EARLY_ATTACKS:
            print(f"  {title:32}", *(result(day, title, seed) for seed in seeds), flush=True)


if __name__ == "__main__":
    main()
