"""Detection quality of `adaptive` beside its peers, on the same streams and features."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks import labelled, streams
from benchmarks.peers import bridge
from streamids.detectors.building import build_detector
from streamids.detectors.contract import CHUNK, FREE_LABELS
from streamids.formats.records import UNKNOWN

# KitNET takes about a millisecond a row. Neither peer learns after the baseline, so rows spread
# evenly over a stream stand for all of it, where its first rows might hold no attack.
SCORED_ROWS = 25_000


def label_free(name, seed):
    space, (baseline, stream) = streams.encoded(*streams.split(streams.load(name)))
    known = np.flatnonzero(stream.label != UNKNOWN)
    scored = known[np.linspace(0, len(known) - 1, min(len(known), SCORED_ROWS), dtype=int)]
    detector = build_detector(space, labelled.settings_for(0, seed).detection)
    scores = {"adaptive": detector.run(detector.prime(detector.init(), baseline), stream)[1].score[scored]}
    given = bridge.matrices(space, baseline, stream.take(scored))
    for title, job in (("KitNET", "kitnet"), ("Half-Space Trees", "half_space_trees")):
        scores[title] = bridge.ask("anomaly_detectors", job, seed=seed, **given)["scores"]
    return {"stream": name} | {title: roc_auc_score(stream.label[scored], s) for title, s in scores.items()}


def with_labels(name, seed):
    records = labelled.load(name)
    space, (rows,) = streams.encoded(records)
    with tempfile.TemporaryDirectory() as folder:
        bridge.write_arff(space, rows, arff := Path(folder, "stream.arff"))
        given = {"arff": str(arff), "known": rows.label != UNKNOWN, "chunk": CHUNK, "free": FREE_LABELS}

        def forest(sampling):
            answer = bridge.ask("moa_learners", "forest", sampling=sampling, seed=seed, **given)
            return labelled.error(rows.label, answer["anomaly"])

        def adaptive(share):
            return labelled.error(rows.label, labelled.verdicts(records, share, seed)["anomaly"].to_numpy())

        return {
            "stream": name,
            "adaptive, all": adaptive(1),
            "forest, all": forest("all"),
            "adaptive, 1%": adaptive(0.01),
            "forest, 1%": min(forest("random"), forest("uncertainty")),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("label-free", "labelled"))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.only != "labelled":
        rows = [label_free(name, options.seed) for name in streams.LABEL_FREE]
        means = {title: np.mean([row[title] for row in rows]) for title in list(rows[0])[1:]}
        labelled.show("ROC-AUC under the label-free protocol", [*rows, {"stream": "mean", **means}])
    if options.only != "label-free":
        rows = [with_labels(name, options.seed) for name in labelled.NAMES]
        labelled.show("Error in %, beside the Adaptive Random Forest", rows)
        for share in ("all", "1%"):
            ratio = labelled.ratio_of_means(rows, f"adaptive, {share}", f"forest, {share}")
            print(f"Geometric mean without {labelled.LEAKY}, {share}: {ratio:.2f} of the forest's")


if __name__ == "__main__":
    main()
