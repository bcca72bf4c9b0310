"""How many alerts `adaptive` raises with no labels, and whether the attacks are among them.

An attack counts as alerted only if it supplies most of some alert's sample flows, so one that is
lost in an alert about something else is a miss.
"""

import argparse
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import injected, streams
from streamids.alerts.clock import DAY
from streamids.formats.records import ATTACK, FLOW_COLUMNS
from streamids.synthetic import attacks, scenarios

IOT_ATTACKS = ("C&C", "PartOfAHorizontalPortScan", "DDoS")


@dataclass
class Outcome:
    flows: pl.DataFrame
    alerts: list
    """The most severe first, each with the `truth` of most of its samples."""
    flagged: float

    def of(self, attack):
        return next((alert for alert in self.alerts if alert["truth"] == attack), None)

    def severities(self, *names):
        return ", ".join(f"{name} {(self.of(name) or {'severity': 'MISSED'})['severity']}" for name in names)

    def count(self):
        levels = Counter(alert["severity"] for alert in self.alerts)
        detail = ", ".join(f"{count} {level}" for level, count in levels.items())
        return f"{len(self.alerts)} alerts ({detail or 'none'}; {self.flagged:.2%} of flows flagged)"


def run(flows, seed, baseline=None, partitions=1):
    with tempfile.TemporaryDirectory() as folder:
        files = () if baseline is None else (Path(folder) / "baseline.json",)
        for file in files:
            baseline.select(*FLOW_COLUMNS).write_ndjson(file)
        flows, alerts = injected.detect(flows, seed, partitions, files)
    truth = flows.select(pl.when(pl.col("label") == ATTACK).then(pl.col("attack_class").fill_null("attack")))
    for alert in alerts:
        rows = [int(sample["id"].rpartition(":")[2]) for sample in alert["samples"]]
        [(name, count)] = Counter(truth.to_series().gather(rows)).most_common(1)
        alert["truth"] = name if 2 * count > len(rows) else None
    return Outcome(flows, sorted(alerts, key=lambda alert: -alert["risk"]), flows["anomaly"].mean())


def quiet_days(seed):
    for name in ("ctu-sme-11-quiet", "dapt-monday"):
        outcome = run(streams.load(name).frame, seed)
        yield f"{name}, cold start: {outcome.count()}", len(outcome.alerts) <= 10, outcome


def malware(seed):
    outcome = run(streams.load("ctu-sme-11").frame, seed)
    attack, other = (
        max((alert["risk"] for alert in outcome.alerts if bool(alert["truth"]) == wanted), default=0)
        for wanted in (True, False)
    )
    yield f"ctu-sme-11, cold start: malware has risk {attack}, the rest {other}", attack > other, outcome


def added_attacks(seed):
    for name in ("ctu-sme-11-quiet", "dapt-monday"):
        day = streams.load(name).frame
        morning = day.head(day.height * 2 // 5)
        host, start = morning["src_ip"].mode().sort()[0], morning["time"].max()
        for attack in (attacks.slow_scan, attacks.beacon, attacks.upload):
            added = attack(host, start, seed=seed)
            outcome, kind = run(attacks.inject(day, added), seed), added["attack_class"][0]
            yield f"{name} + synthetic {outcome.severities(kind)}", bool(outcome.of(kind)), outcome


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
    for name in ("ctu-normal-42", "ctu-sme-11"):
        baseline, rest = (part.frame for part in streams.split(streams.load(name)))
        one, eight = (run(rest, seed, baseline, partitions) for partitions in (1, 8))
        text = f"{name}, baseline: 1 partition {one.count()}, 8 partitions {eight.count()}"
        yield text, len(eight.alerts) <= 1.5 * len(one.alerts) + 2, eight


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
        f"synthetic week, {outcome.flows.height:,} flows, {outcome.flagged:.2%} flagged: medium or above "
        f"by day {serious[:7].tolist()}, low {low[:7].tolist()}; {outcome.severities(*kinds)}"
    )
    yield text, serious[2:].max() <= 20 and all(map(outcome.of, kinds)), outcome


CASES = {case.__name__: case for case in (quiet_days, malware, added_attacks, iot, partitioned, week)}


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
                    print(
                        f"    {alert['risk']:3} {alert['kind']:8} [{alert['truth'] or ''}] {alert['summary']}"
                    )


if __name__ == "__main__":
    main()
