"""MOA's learners, through CapyMOA. This file runs in the peers' environment.

python -m benchmarks.peers.moa_learners JOB INPUT.npz OUTPUT.npz
"""

import sys

import numpy as np
from capymoa.classifier import AdaptiveRandomForestClassifier
from capymoa.stream import ARFFStream


def forest(arff, known, sampling, chunk, free, seed):
    """Test a chunk, then train on all of its labels, or on one: random, or the least certain."""
    stream = ARFFStream(str(arff))
    model = AdaptiveRandomForestClassifier(stream.get_schema(), ensemble_size=10, random_seed=int(seed) + 1)
    learner, source = model.moa_learner, stream.get_moa_stream()
    random = np.random.default_rng(seed)
    votes = np.zeros((len(known), 2))
    for start in range(0, len(known), chunk):
        tested = votes[start : start + chunk]
        examples = [source.nextInstance() for _ in tested]
        for row, example in zip(tested, examples, strict=True):
            cast = np.nan_to_num(learner.getVotesForInstance(example), posinf=1)
            row[: len(cast)] = cast
        if sampling == "all" or start < free:
            chosen = range(len(tested))
        elif sampling == "random":
            chosen = [random.integers(len(tested))]
        else:
            margin = np.abs(tested[:, 1] - tested[:, 0]) / np.maximum(tested.sum(1), 1e-30)
            chosen = [np.argmin(margin + 1e-9 * random.random(len(tested)))]
        for place in chosen:
            if known[start + place]:
                learner.trainOnInstance(examples[place])
    return {"anomaly": votes[:, 1] > votes[:, 0]}


JOBS = {"forest": forest}

if __name__ == "__main__":
    job, source, target = sys.argv[1:]
    given = {name: value[()] for name, value in np.load(source).items()}
    np.savez(target, **JOBS[job](**given))
