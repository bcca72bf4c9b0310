"""PySAD's KitNET and River's Half-Space Trees. This file runs in the peers' environment.

python -m benchmarks.peers.anomaly_detectors JOB INPUT.npz OUTPUT.npz
"""

import sys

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
    scores = [model.score_partial(row) for row in stream]
    return {"scores": np.ravel(scores)}


def half_space_trees(baseline, stream, seed):
    """One window, the baseline, and no learning after it: trees that go on learning learn the attack."""
    model = HalfSpaceTrees(n_trees=25, height=12, window_size=len(baseline), seed=seed)
    for row in as_dicts(baseline):
        model.learn_one(row)
    return {"scores": [model.score_one(row) for row in as_dicts(stream)]}


def as_dicts(matrix):
    return [dict(enumerate(row)) for row in matrix.tolist()]


JOBS = {job.__name__: job for job in (kitnet, half_space_trees)}

if __name__ == "__main__":
    job, source, target = sys.argv[1:]
    given = np.load(source)
    np.savez(target, **JOBS[job](given["baseline"], given["stream"], int(given["seed"])))
