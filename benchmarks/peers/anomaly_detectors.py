"""PySAD's KitNET and River's Half-Space Trees. This file runs in the peers' environment.

python -m benchmarks.peers.anomaly_detectors JOB INPUT.npz OUTPUT.npz
"""

import sys
import time

import numpy as np
from pysad.models import KitNet
from river.anomaly import HalfSpaceTrees


def trained_kitnet(baseline, seed):
    """Kitsune's defaults, with the whole baseline as the grace periods. It only scores after them."""
    mapping = len(baseline) // 5
    model = KitNet(
        grace_feature_mapping=mapping, grace_anomaly_detector=len(baseline) - mapping, random_state=seed
    )
    for row in baseline:
        model.fit_partial(row)
    return model


def kitnet(baseline, stream, seed):
    model = trained_kitnet(baseline, seed)
    started = time.perf_counter()
    scores = [model.score_partial(row) for row in stream]
    return {"scores": np.ravel(scores), "seconds": time.perf_counter() - started}


def half_space_trees(baseline, stream, seed):
    """One window, the baseline, and no learning after it: trees that go on learning learn the attack."""
    model = HalfSpaceTrees(n_trees=25, height=12, window_size=len(baseline), seed=seed)
    for row in as_dicts(baseline):
        model.learn_one(row)
    return {"scores": [model.score_one(row) for row in as_dicts(stream)]}


def streaming_half_space_trees(baseline, stream, seed):
    """River's defaults, scoring and then learning each row. Making the dicts is not timed."""
    model = HalfSpaceTrees(seed=seed)
    for row in as_dicts(baseline):
        model.learn_one(row)
    rows, scores = as_dicts(stream), []
    started = time.perf_counter()
    for row in rows:
        scores.append(model.score_one(row))
        model.learn_one(row)
    return {"scores": scores, "seconds": time.perf_counter() - started}


def as_dicts(matrix):
    return [dict(enumerate(row)) for row in matrix.tolist()]


JOBS = {job.__name__: job for job in (kitnet, half_space_trees, streaming_half_space_trees)}

if __name__ == "__main__":
    job, source, target = sys.argv[1:]
    given = np.load(source)
    np.savez(target, **JOBS[job](given["baseline"], given["stream"], int(given["seed"])))
