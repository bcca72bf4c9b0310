"""Does `adaptive` alert on synthetic attacks, and stay quiet about ordinary change?

python -m benchmarks.injected [real] [week] [partitions] [--seeds N]

real        a slow scan, a beacon and an upload, each put into real benign traffic, from a cold start
week        a synthetic network of 2,000 hosts over seven days
partitions  labelled captures on one partition and spread at random over eight
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.running import run_parts
from streamids.cli.runtime import configure

configure()

import numpy as np  # noqa: E402
import polars as pl  # noqa: E402
from sklearn.metrics import roc_auc_score  # noqa: E402

from benchmarks import streams  # noqa: E402
from streamids.alerts.grouping import Grouper  # noqa: E402
from streamids.formats.records import ATTACK, BENIGN, FLOW, FLOW_COLUMNS, UNKNOWN, Parsed, Records  # noqa: E402
from streamids.pipeline.settings import StreamSettings  # noqa: E402
from streamids.pipeline.stream import Stream  # noqa: E402
from streamids.synthetic import attacks, scenarios  # noqa: E402
from streamids.synthetic.connections import DAY, HOUR  # noqa: E402
from streamids.synthetic.office import START  # noqa: E402

Alert = dict[str, Any]
BATCH = 8000

ATTACKS: dict[str, Callable[..., pl.DataFrame]] = {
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
EARLY_ATTACKS: dict[str, Callable[..., pl.DataFrame]] = {
    "sweep, begun in warm-up": attacks.slow_scan,
    "beacon, begun in warm-up": attacks.beacon,
}


def detect(
    flows: pl.DataFrame, seed: int, partitions: int = 1, baseline: tuple[Path, ...] = ()
) -> tuple[pl.DataFrame, list[Alert]]:
    """The flows with their verdicts, and the alerts in their final form. Labels are hidden."""
    settings = StreamSettings(baseline=baseline).with_detection(
        detector="adaptive", seed=seed, inline_labels="none"
    )
    flows = flows.with_columns(index=pl.int_range(pl.len()))
    lanes = [Stream(settings, "flows", number) for number in range(partitions)]
    lot = np.random.default_rng(seed).integers(partitions, size=flows.height)
    grouper, verdicts = Grouper(settings.alerts), []
    for start in range(0, flows.height, BATCH):
        batch = slice(start, start + BATCH)
        for number, stream in enumerate(lanes):
            if (share := flows[batch].filter(lot[batch] == number)).height:
                output = stream.process(Parsed([Records(FLOW, share)]))
                grouper.take(output.summaries, 0)
                verdicts.append(output.verdicts)
    judged = pl.concat(verdicts).sort("offset").select("score", "anomaly", "warming_up")
    return flows.hstack(judged), grouper.finish()


def alerts_on(attack: pl.DataFrame, alerts: list[Alert]) -> list[Alert]:
    """Those whose sample flows are mostly the attack's, or include one if the alert is of its kind."""
    own, kind = set(attack["sensor_id"]), attack["attack_class"][0]

    def is_about(alert: Alert) -> bool:
        share = np.mean([sample["sensor_id"] in own for sample in alert["samples"]])
        return share > 0.5 or (share > 0 and alert["kind"] == kind)

    return list(filter(is_about, alerts))


def outcome(attack: pl.DataFrame, alerts: list[Alert]) -> str:
    """The worst alert on an attack, and the share of its flows that were flagged."""
    worst = max(alerts_on(attack, alerts), key=lambda alert: alert["risk"], default={"severity": "MISSED"})
    return f"{worst['severity']:>8} {attack['anomaly'].mean():4.0%}"


def benign_days() -> Iterator[tuple[str, pl.DataFrame]]:
    yield "ctu-sme-11-quiet", streams.load("ctu-sme-11-quiet").frame
    for name in ("ctu-normal-42", "iot23-42-1"):
        yield f"{name}, benign rows", streams.load(name).frame.filter(label=BENIGN)


def real(seeds: range) -> None:
    for name, day in benign_days():
        host = day["src_ip"].mode().item()
        print(f"\n{name}: severity of the alert, and flows flagged, per seed")
        print(f"  {'alerts with no attack':32}", *(f"{len(detect(day, seed)[1]):13}" for seed in seeds))
        for title, attack in (ATTACKS | EARLY_ATTACKS).items():
            results = []
            for seed in seeds:
                start = day["time"].quantile(np.random.default_rng(seed).uniform(0.35, 0.7))
                if title in EARLY_ATTACKS:
                    start = max(day["time"][700] - HOUR, day["time"][300])
                flows, alerts = detect(attacks.inject(day, attack(host, start, seed=seed)), seed)
                results.append(outcome(flows.filter(label=ATTACK), alerts))
            print(f"  {title:32}", *results)


def week(seeds: range) -> None:
    for seed, partitions in [*((seed, 1) for seed in seeds), (0, 8)]:
        flows, alerts = detect(scenarios.week(seed), seed, partitions)
        serious = [alert for alert in alerts if alert["severity"] != "low"]
        # An alert counts on every day on which it is open.
        daily = [
            sum(alert["first_time"] < midnight + DAY and alert["last_time"] >= midnight for alert in serious)
            for midnight in (START + DAY * day for day in range(7))
        ]
        print(f"\nsynthetic week, seed {seed}, {partitions} partition(s), {flows.height:,} flows")
        print(f"  medium or above, by day: {daily}; alerts of any severity: {len(alerts)}")
        print(f"  benign flows flagged: {flows.filter(label=BENIGN)['anomaly'].mean():.2%}")
        for (name,), attack in flows.filter(label=ATTACK).group_by("attack_class", maintain_order=True):
            print(f"  {name:14}{outcome(attack, alerts)}")


def partitions(seeds: range) -> None:
    print("\nlabel-free protocol, mean over seeds: ROC-AUC and alerts on 1 partition, then on 8")
    for name in streams.ZEEK:
        known_good, rest = streams.split(streams.load(name))
        with tempfile.TemporaryDirectory() as folder:
            baseline = Path(folder) / "baseline.json"
            known_good.frame.select(*FLOW_COLUMNS).write_ndjson(baseline)
            cells = []
            for count in (1, 8):
                runs = [detect(rest.frame, seed, count, (baseline,)) for seed in seeds]
                known = [flows.filter(pl.col("label") != UNKNOWN) for flows, _ in runs]
                auc = np.mean([roc_auc_score(flows["label"], flows["score"]) for flows in known])
                cells.append(f"{auc:8.4f}{np.mean([len(alerts) for _, alerts in runs]):7.1f}")
        print(f"  {name:16}", *cells)


if __name__ == "__main__":
    run_parts(__doc__, real, week, partitions)
