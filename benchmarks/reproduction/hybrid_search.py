"""The search for the hybrid's settings: by cross-validation on KDDTrain+, and on KDDTest+ for comparison.

Ordinary folds cannot tell settings apart by what matters in use, which is attacks of a type never
seen. So each fold also withholds a third of the attack types from training altogether.
"""

from itertools import product

import numpy as np

from streamids.detectors.birch.forest import NO_TREE
from streamids.detectors.birch.geometry import Geometry
from streamids.detectors.birch.machines import Centres, Machines, Vote
from streamids.detectors.birch.settings import BirchSettings
from streamids.detectors.building import build_detector
from streamids.detectors.settings import DetectorSettings
from streamids.formats.records import ATTACK

FOLDS = 3
# Rows that a fold is scored on: of each withheld type, and of the rest.
PER_TYPE, OF_THE_REST = 300, 6000
SCALINGS = ("log", "min-max")
KERNELS = [*(("rbf", gamma) for gamma in (0.01, 0.03, 0.1, 0.3)), ("poly", 0.1), ("linear", 0.1)]
CANDIDATES = {
    "birch-svm": [
        {
            "svm_kernel": kernel,
            "svm_gamma": gamma,
            "svm_c": c,
            "svm_class_weight": weight,
            "svm_size_power": power,
        }
        for (kernel, gamma), c, weight, power in product(
            KERNELS, (1.0, 10.0, 100.0), ("equal", "balanced"), (0.0, 0.5, 1.0)
        )
    ],
    "birch-ocsvm": [
        {"one_class_gamma": gamma, "one_class_nu": nu}
        for gamma, nu in product((0.3, 1.0, 3.0, 10.0), (0.01, 0.03, 0.1))
    ],
}


def search(data, name):
    """Per candidate: its settings, `validation` and its three parts, and `test` accuracy."""
    results = []
    for scaling in SCALINGS:
        parts = [
            [_parts(flagged, *truth) for flagged in _verdicts(data.space, name, scaling, train, held)]
            for train, held, *truth in _folds(data)
        ]
        tested = _verdicts(data.space, name, scaling, data.train, data.test)
        for candidate, means, flagged in zip(CANDIDATES[name], np.mean(parts, axis=0), tested, strict=True):
            passed, known, withheld = means.tolist()
            results.append(
                {
                    "settings": {"birch_scaling": scaling, **candidate},
                    "validation": passed / 2 + known / 4 + withheld / 4,
                    "normal_passed": passed,
                    "known_recall": known,
                    "withheld_recall": withheld,
                    "test": float(np.mean(flagged == (data.test.label == ATTACK))),
                }
            )
    return results


def _folds(data):
    random = np.random.default_rng(0)
    types, attack = data.train_types, data.train.label == ATTACK
    # Dealt by family and then by size, so that every fold trains on every family.
    names, first, counts = np.unique(types[attack], return_index=True, return_counts=True)
    dealt = names[np.lexsort((-counts, data.train.attack_class[attack][first]))]
    fold_of = random.integers(FOLDS, size=len(types))
    for fold in range(FOLDS):
        withheld = np.isin(types, dealt[fold::FOLDS])
        held = np.concatenate(
            [
                random.permutation(np.flatnonzero((fold_of == fold) & ~withheld))[:OF_THE_REST],
                *(
                    random.permutation(np.flatnonzero(types == kind))[:PER_TYPE]
                    for kind in dealt[fold::FOLDS]
                ),
            ]
        )
        yield (
            data.train.take((fold_of != fold) & ~withheld),
            data.train.take(held),
            types[held],
            withheld[held],
        )


def _parts(flagged, types, withheld):
    normal = types == "normal"
    per_type = [flagged[types == kind].mean() for kind in np.unique(types[withheld])]
    return 1 - flagged[normal].mean(), flagged[~normal & ~withheld].mean(), np.mean(per_type)


def _verdicts(space, name, scaling, train, held):
    """The trees do not depend on the machines' settings, so they are grown once for all candidates."""
    trees = BirchSettings(birch_scaling=scaling)
    detector = build_detector(space, DetectorSettings(detector=name, birch=trees))
    forest = detector.fit(detector.init(), train).forest
    kept = forest.tree != NO_TREE
    centres = Centres(
        forest.range.points(forest.clusters.centre[kept]), forest.tree[kept], forest.clusters.records[kept]
    )
    points = forest.range.points(Geometry(space, scaling == "log").positions(held))
    for candidate in CANDIDATES[name]:
        machines = Machines.fitted(centres, trees.birch_threshold, trees.model_copy(update=candidate))
        yield Vote(machines, centres)(points)[0] >= 1
