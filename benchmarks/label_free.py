"""How well does `adaptive` do with no labels? Every run goes through the whole pipeline.

python -m benchmarks.label_free [protocol] [order] [cold] [rates] [--seeds N]

protocol  ROC-AUC, recall and false positives after a baseline, clean and with 5% attacks in it
order     the tables' ROC-AUC on eight unkeyed partitions, and all three figures with the rows shuffled
cold      flows flagged from a cold start: on days with no attack, and on an infected network
rates     the false-alarm rate that is set against the one that results after warm-up
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from benchmarks import streams
from benchmarks.running import run_parts
from streamids.detectors.adaptive.settings import AdaptiveSettings
from streamids.features.flow import FlowFeatures
from streamids.features.settings import FeatureSettings
from streamids.formats.records import ATTACK, BENIGN, FLOW, UNKNOWN, Parsed, Records
from streamids.pipeline.settings import StreamSettings
from streamids.pipeline.stream import Stream

BATCH = 16_000
CONTAMINATION = 0.05
PARTITIONS = 8
RULES = {
    "inbound": pl.col("direction") == "inbound",
    "failed": pl.col("state").is_in(["unanswered", "refused"]),
}


def judge(records: Records, seed: int, baseline: Records | None = None, **options: float) -> pl.DataFrame:
    """Each record's label beside its verdict. The detector sees no label."""
    settings = StreamSettings().with_detection(
        detector="adaptive", seed=seed, inline_labels="none", adaptive=AdaptiveSettings(**options)
    )
    stream = Stream(settings, "flows", 0)
    if baseline:
        # As with --baseline, the host context and the vocabulary see the baseline too.
        stream.frozen = True
        stream.process(Parsed([baseline]))
        stream.frozen = False
        stream.models[baseline.layout.name].prime(streams.encoded(baseline)[1][0])
    batches = (Parsed([replace(records, frame=part)]) for part in records.frame.iter_slices(BATCH))
    verdicts = pl.concat(stream.process(batch).verdicts for batch in batches)
    return records.frame.select("label", "attack_class").hstack(
        verdicts.select("score", "anomaly", "warming_up")
    )


def contaminated(baseline: Records, whole: Records, seed: int, *, in_a_run: bool = False) -> Records:
    """Attacks from the whole stream take the place, and the time, of some baseline rows.

    They are drawn and placed at random, or are consecutive attacks in consecutive places.
    """
    size, random = baseline.frame.height, np.random.default_rng(seed)
    count, attacks = round(CONTAMINATION * size), whole.frame.filter(label=ATTACK)
    if in_a_run:
        places = random.integers(size - count) + np.arange(count)
        attacks = attacks.slice(int(random.integers(attacks.height - count)), count)
    else:
        places, attacks = random.choice(size, count, replace=False), attacks.sample(count, seed=seed)
    if whole.layout == FLOW:
        attacks = attacks.with_columns(baseline.frame["time"].gather(places))
    rows = np.arange(size)
    rows[places] = size + np.arange(count)
    return replace(baseline, frame=pl.concat([baseline.frame, attacks])[rows])


def area(judged: pl.DataFrame) -> float:
    known = judged.filter(pl.col("label") != UNKNOWN)
    return float(roc_auc_score(known["label"], known["score"]))


def flagged(judged: pl.DataFrame, **where: object) -> float:
    return float((judged.filter(**where) if where else judged)["anomaly"].to_numpy().mean())


def rule_areas(records: Records) -> list[float]:
    """What one plain rule scores, to show how much of a figure is owed to the capture."""
    if records.layout != FLOW:
        return [np.nan] * len(RULES)
    features = FlowFeatures(FeatureSettings()).derive(records.frame)
    label = records.frame["label"]
    return [area(features.select(label, score=rule.fill_null(False))) for rule in RULES.values()]


def protocol(seeds: range) -> None:
    _heading("stream", ["ROC-AUC", "worst seed", "recall", "false pos.", "5% attacks", "in a run", *RULES])
    rows = {}
    for name in streams.LABEL_FREE:
        whole = streams.load(name)
        baseline, rest = streams.split(whole)
        runs = [judge(rest, seed, baseline) for seed in seeds]
        areas = [area(run) for run in runs]
        shares = [np.mean([flagged(run, label=label) for run in runs]) for label in (ATTACK, BENIGN)]
        dirty = [
            np.mean([area(judge(rest, s, contaminated(baseline, whole, s, in_a_run=run))) for s in seeds])
            for run in (False, True)
        ]
        rows[name] = [np.mean(areas), min(areas), *shares, *dirty, *rule_areas(rest)]
        _line(name, rows[name])
    _line("mean", np.mean(list(rows.values()), axis=0))
    _line("mean of the Zeek streams", np.mean([rows[name] for name in streams.ZEEK], axis=0))


def spread(records: Records, seed: int, baseline: Records) -> pl.DataFrame:
    lot = np.random.default_rng(seed).integers(PARTITIONS, size=records.frame.height)
    shares = (replace(records, frame=records.frame.filter(lot == number)) for number in range(PARTITIONS))
    return pl.concat(judge(share, seed, baseline) for share in shares)


def order(seeds: range) -> None:
    _heading("tables", ["partitions", "shuffled", "recall", "false pos."])
    for name in (name for name in streams.LABEL_FREE if name not in streams.ZEEK):
        baseline, rest = streams.split(streams.load(name))
        figures = []
        for seed in seeds:
            run = judge(
                replace(rest, frame=rest.frame.sample(fraction=1, shuffle=True, seed=seed)), seed, baseline
            )
            shares = [flagged(run, label=label) for label in (ATTACK, BENIGN)]
            figures.append([area(spread(rest, seed, baseline)), area(run), *shares])
        _line(name, np.mean(figures, axis=0))


def cold(seeds: range) -> None:
    _heading("share flagged", [f"seed {seed}" for seed in seeds])
    for name in (*streams.ATTACK_FREE, "iot23-42-1"):
        _line(name, [flagged(judge(streams.load(name), seed)) for seed in seeds])
    runs = [judge(streams.load("iot23-34-1"), seed) for seed in seeds]
    for kind in runs[0]["attack_class"].drop_nulls().unique().sort():
        _line(f"iot23-34-1, {kind}"[:28], [flagged(run, attack_class=kind) for run in runs])
    _line("iot23-34-1, benign", [flagged(run, label=BENIGN) for run in runs])


def rates(seeds: range) -> None:
    settings = (0.001, 0.01, 0.05)
    _heading("benign rows, from cold", [f"set {rate}" for rate in settings])
    for name in (*streams.ATTACK_FREE, "nsl-kdd"):
        whole = streams.load(name)
        benign = replace(whole, frame=whole.frame.filter(label=BENIGN))
        runs = ([judge(benign, seed, false_alarm_rate=rate) for seed in seeds] for rate in settings)
        _line(name, [np.mean([flagged(run, warming_up=False) for run in each]) for each in runs])


def _heading(title: str, columns: Iterable[str]) -> None:
    print(f"\n{title:28}", *(f"{column:>10}" for column in columns))


def _line(title: str, values: Iterable[float]) -> None:
    print(f"{title:28}", *(" " * 10 if np.isnan(value) else f"{value:10.4f}" for value in values), flush=True)


if __name__ == "__main__":
    run_parts(__doc__, protocol, order, cold, rates)
