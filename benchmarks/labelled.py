"""`adaptive` with labels: error with all of them and with 1%, on time and late, and attack classes.

Chunks of 100 are tested and then trained on. The first 200 labels are free, and every later row of
known truth counts, warm-up included. Errors are in percent, as the mean over the seeds. The runs
with late labels are slow, and use the first seed only.
"""

import argparse
from statistics import geometric_mean

import numpy as np
import polars as pl
from sklearn.metrics import f1_score

from benchmarks import streams
from streamids.detectors.building import build_detector
from streamids.detectors.contract import CHUNK, FREE_LABELS
from streamids.formats.records import ATTACK, UNKNOWN, Parsed, Records
from streamids.pipeline.settings import StreamSettings
from streamids.pipeline.stream import Stream

SHUFFLED = "unsw-shuffled"
# Direction alone gives its label away, so it stays out of the means.
LEAKY = "ctu-normal-42"
NAMES = ("kdd99", "nsl-kdd", SHUFFLED, "luflow", "unsw", LEAKY)
WITH_CLASSES = ("nsl-kdd", SHUFFLED, "unsw")
SHARES = {"all labels": 1.0, "1% of labels": 0.01}
DELAY = 10_000

# The errors that the targets were set against: MOA's Adaptive Random Forest with 10 trees, in an
# earlier trial. `python -m benchmarks.peers` measures that forest on today's features.
REFERENCE_FOREST = {
    1.0: dict(zip(NAMES, (0.32, 0.39, 4.00, 0.11, 0.26, 0.61), strict=True)),
    0.01: dict(zip(NAMES, (0.66, 3.20, 8.83, 1.67, 7.35, 5.50), strict=True)),
}


def load(name):
    if name != SHUFFLED:
        return streams.load(name)
    records = streams.load("unsw")
    order = np.random.default_rng(0).permutation(records.frame.height)
    return Records(records.layout, records.frame[order].with_columns(records.frame["index"]))


def counted(label):
    return (label != UNKNOWN) & (np.arange(len(label)) >= FREE_LABELS)


def error(label, anomaly):
    return 100 * np.mean((anomaly != (label == ATTACK))[counted(label)])


def settings_for(share, seed):
    inline = {0: "none", 1: "all"}.get(share, "requested")
    return StreamSettings().with_detection(
        detector="adaptive", seed=seed, label_budget=share, inline_labels=inline
    )


def verdicts(records, share, seed):
    """What `streamids evaluate --labels SHARE` gives."""
    stream = Stream(settings_for(share, seed), "file", 0)
    batches = (Parsed([Records(records.layout, part)]) for part in records.frame.iter_slices(50_000))
    return pl.concat(stream.process(batch).verdicts for batch in batches)


def late_anomalies(records, share, seed):
    """Labels past the free ones come DELAY records after their flows, the way an analyst's do."""
    space, (rows,) = streams.encoded(records)
    settings = settings_for(0, seed).with_detection(label_budget=min(share, 0.01))
    detector = build_detector(space, settings.detection)
    state, anomalies, waiting = detector.init(), [], {}
    for start in range(0, rows.size, CHUNK):
        chunk = rows.take(slice(start, start + CHUNK))
        state, scores = detector.run(state, chunk)
        anomalies.append(scores.anomaly)
        free = start < FREE_LABELS
        asked = (scores.requested | free | (share == 1)) & (chunk.label != UNKNOWN)
        waiting[start if free else start + DELAY] = start + np.flatnonzero(asked)
        if len(due := waiting.pop(start, ())):
            flagged = [anomalies[place // CHUNK][place % CHUNK] for place in due]
            state = detector.teach(state, rows.take(due), (due + 1).tolist(), flagged)
    return np.concatenate(anomalies)


def last_label(label, delay=0):
    """The baseline that detects nothing: it repeats the last label that it has been given."""
    known = np.maximum.accumulate(np.where(label != UNKNOWN, np.arange(len(label)), 0))
    newest = np.arange(len(label)) // CHUNK * CHUNK - 1 - delay
    return label[known[np.maximum(newest, np.minimum(newest + delay, FREE_LABELS - 1)).clip(0)]] == ATTACK


def macro_f1(frame):
    """Over the attack classes that occur. An attack that is flagged with no class counts as missed."""
    frame = frame.filter(counted(frame["label"].to_numpy()))
    truth = frame.select(pl.when(pl.col("label") == ATTACK).then("attack_class")).to_series()
    classes = truth.drop_nulls().unique().to_list()
    given = (column.fill_null("").to_numpy() for column in (truth, frame["likely_class"]))
    return f1_score(*given, labels=classes, average="macro", zero_division=0)


def measure(name, share, seeds, late):
    records = load(name)
    label = records.frame["label"].to_numpy()
    runs = [verdicts(records, share, seed) for seed in seeds]
    errors = [error(label, run["anomaly"].to_numpy()) for run in runs]
    row = {"stream": name, "error": np.mean(errors), "worst seed": max(errors)}
    row["reference forest"] = REFERENCE_FOREST[share][name]
    row["macro-F1"] = np.mean([macro_f1(run) for run in runs]) if name in WITH_CLASSES else None
    if late:
        row["late"] = error(label, late_anomalies(records, share, seeds[0]))
    if share == 1:
        row["last label"] = error(label, last_label(label))
        row["last label, late"] = error(label, last_label(label, DELAY))
    return row


def ratio_of_means(rows, ours, theirs):
    return geometric_mean(max(row[ours], 1e-3) / row[theirs] for row in rows if row["stream"] != LEAKY)


def show(title, rows):
    style = {"tbl_hide_dataframe_shape": True, "tbl_hide_column_data_types": True, "tbl_width_chars": 200}
    style["fmt_str_lengths"] = 80
    with pl.Config(tbl_formatting="MARKDOWN", float_precision=3, tbl_rows=-1, tbl_cols=-1, **style):
        print(f"\n{title}\n{pl.DataFrame(rows)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--on-time-only", action="store_true", help="skip the slow runs with late labels")
    options = parser.parse_args()
    for title, share in SHARES.items():
        rows = [measure(name, share, range(options.seeds), not options.on_time_only) for name in NAMES]
        show(f"Error in %, {title}", rows)
        ratio = ratio_of_means(rows, "error", "reference forest")
        print(f"Geometric mean without {LEAKY}: {ratio:.2f} of the reference forest's")


if __name__ == "__main__":
    main()
