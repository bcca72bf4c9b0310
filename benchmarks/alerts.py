"""How many alerts the findings and `adaptive` raise with no labels, and whether the attacks are among them.

An attack counts as alerted only if it supplies most of some alert's sample flows, so one that is
lost in an alert about something else is a miss.
"""

import argparse

import numpy as np

from benchmarks import streams
from benchmarks.flow_runs import run
from benchmarks.label_free import area
from streamids.alerts.clock import DAY
from streamids.synthetic import scenarios

IOT_ATTACKS = ("C&C", "PartOfAHorizontalPortScan", "DDoS")


def quiet_days(seed):
    for name in ("ctu-sme-11-quiet", "dapt-monday"):
        outcome = run(streams.load(name).frame, seed)
        yield f"{name}, cold start: {outcome.count()}", len(outcome.serious) <= 1, outcome


def malware(seed):
    outcome = run(streams.load("ctu-sme-11").frame, seed)
    attack, other = (
        max((alert["risk"] for alert in outcome.alerts if bool(alert["truth"]) == wanted), default=0)
        for wanted in (True, False)
    )
    yield f"ctu-sme-11, cold start: malware has risk {attack}, the rest {other}", attack > other, outcome


def iot(seed):
    capture = streams.load("iot23-34-1")
    baseline, rest = (part.frame for part in streams.split(capture))
    for partitions in (1, 8):
        outcome = run(rest, seed, baseline, partitions)
        met = len(outcome.alerts) <= 25 and all(map(outcome.of, IOT_ATTACKS))
        text = f"iot23-34-1, baseline, {partitions} partition(s): {outcome.count()}"
        yield f"{text}; {outcome.severities(*IOT_ATTACKS)}", met, outcome
    outcome = run(capture.frame, seed)
    text = f"iot23-34-1, cold start: {outcome.count()}; {outcome.severities(*IOT_ATTACKS)}"
    yield text, all(map(outcome.of, IOT_ATTACKS[1:])), outcome


def partitioned(seed):
    for name in streams.ZEEK:
        baseline, rest = (part.frame for part in streams.split(streams.load(name)))
        one, eight = (run(rest, seed, baseline, partitions) for partitions in (1, 8))
        areas = area(one.flows), area(eight.flows)
        text = f"{name}, baseline, on 1 partition and on 8: {len(one.alerts)} and {len(eight.alerts)} alerts"
        met = len(eight.alerts) <= 1.5 * len(one.alerts) + 2 and areas[0] - areas[1] <= 0.02
        yield text + ", ROC-AUC {:.4f} and {:.4f}".format(*areas), met, eight


def week(seed):
    outcome = run(scenarios.week(seed), seed)
    start = outcome.flows["time"].min() // DAY
    serious, low = np.zeros((2, 8), int)
    for alert in outcome.alerts:
        # An alert counts on every day on which it had a flow.
        days = {int(bucket["time"] // DAY - start) for bucket in alert["timeline"]["buckets"]}
        (low if alert["severity"] == "low" else serious)[[day for day in days if day >= 0]] += 1
    kinds = ("beacon", "scan", "exfiltration")
    text = (
        f"synthetic week, {outcome.flows.height:,} flows, {outcome.count()}: medium or above "
        f"by day {serious[:7].tolist()}, low {low[:7].tolist()}; {outcome.severities(*kinds)}"
    )
    yield text, serious[2:].max() <= 10 and all(map(outcome.of, kinds)), outcome


CASES = {case.__name__: case for case in (quiet_days, malware, iot, partitioned, week)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--show", type=int, default=0, metavar="N", help="print each run's top N alerts")
    arguments = parser.parse_args()
    for name in arguments.cases or CASES:
        for seed in range(arguments.seeds):
            for text, met, outcome in CASES[name](seed):
                print(f"{'met ' if met else 'MISS'} seed {seed}  {text}", flush=True)
                for alert in outcome.alerts[: arguments.show]:
                    print(f"    {alert['risk']:3} [{alert['truth'] or ''}] {alert['summary']}")


if __name__ == "__main__":
    main()
