"""Each experiment, as a function from the files to JSON values. Where a command does the job, it is run."""

import subprocess
import sys
import time

import numpy as np
import orjson

from benchmarks.reproduction import hybrid_search, nsl_kdd, published
from streamids.detectors.birch.forest import FIRST_CLASS, NO_TREE, NORMAL, Forest
from streamids.detectors.birch.geometry import Geometry
from streamids.detectors.birch.machines import Centres, Machines
from streamids.detectors.birch.settings import BirchSettings
from streamids.detectors.building import build_detector
from streamids.detectors.settings import DetectorSettings
from streamids.formats.records import ATTACK


def streamids(*words):
    done = subprocess.run(
        [sys.executable, "-m", "streamids", *map(str, words), "--json"], stdout=subprocess.PIPE, check=True
    )
    return orjson.loads(done.stdout)


def _rows(rows, files, river):
    return {
        row.flags: streamids("evaluate", *files, *row.flags.split())
        for row in rows
        if river != row.flags.startswith("--detector ae-")
    }


def _unsw_files(files):
    return [files[name] for name in ("unsw-nb15-train", "unsw-nb15-test") if name in files]


def kdd99(files):
    return _rows(published.KDD99, [files["kdd99"]], river=False)


def kdd99_river(files):
    return _rows(published.KDD99, [files["kdd99"]], river=True)


def unsw(files):
    flags, stream = published.UNSW_WITHOUT_BETA, _unsw_files(files)
    return _rows(published.UNSW, stream, river=False) | {
        flags: streamids("evaluate", *stream, *flags.split())
    }


def unsw_river(files):
    return _rows(published.UNSW, _unsw_files(files), river=True)


def grid(files):
    return streamids("tune", files["nsl-kdd-test"], "--train", files["nsl-kdd-train"])


def search(files):
    data = _nsl_kdd(files)
    return {name: hybrid_search.search(data, name) for name in hybrid_search.CANDIDATES}


def hybrid(files, chosen_on_test):
    """`chosen_on_test` is the search's best candidate by test accuracy."""
    data = _nsl_kdd(files)
    return {
        "defaults": _trained_once(data, "birch-svm", BirchSettings()),
        "chosen_on_test": _trained_once(data, "birch-svm", BirchSettings(**chosen_on_test)),
        "one_class": _trained_once(data, "birch-ocsvm", BirchSettings()),
    }


def compression(files):
    data = _nsl_kdd(files)
    geometry = Geometry(data.space, BirchSettings().birch_scaling == "log")
    positions = geometry.positions(data.train)
    tree = np.where(data.train.label == ATTACK, FIRST_CLASS + data.train.attack_class, NORMAL).astype(np.int8)
    results = []
    for threshold in published.COMPRESSION:
        # With no bound on the centres, as published.
        options = BirchSettings(birch_threshold=threshold or 0.5, birch_centres=100_000)
        forest, started = Forest.empty(data.space, options), time.process_time()
        if threshold:
            forest = forest.grown(positions, tree, options)
            centres = Centres(
                forest.range.points(forest.clusters.centre), forest.tree, forest.clusters.records
            )
        else:
            centres = Centres(
                forest.range.widened(positions).points(positions), tree, np.ones(len(tree), int)
            )
        grown = time.process_time()
        Machines.fitted(centres, options.birch_threshold, options)
        results.append(
            {
                "centres": int(np.count_nonzero(centres.tree != NO_TREE)),
                "birch_seconds": grown - started if threshold else None,
                "svm_seconds": time.process_time() - grown,
            }
        )
        print(f"threshold {threshold}: {results[-1]}", file=sys.stderr)
    return results


def _nsl_kdd(files):
    return nsl_kdd.load(files["nsl-kdd-train"], files["nsl-kdd-test"])


def _trained_once(data, name, options):
    detector = build_detector(data.space, DetectorSettings(detector=name, birch=options))
    started = time.process_time()
    state = detector.fit(detector.init(), data.train)
    seconds = time.process_time() - started
    _, scores = detector.run(state, data.test, learn=False)
    attack, flagged = data.test.label == ATTACK, scores.anomaly
    members = {family: data.test.attack_class == code for code, family in enumerate(data.families)}
    unseen = ~np.isin(data.test_types, data.train_types)
    return {
        "settings": options.model_dump(),
        "accuracy": float(np.mean(flagged == attack)),
        "false_positive_rate": float(flagged[~attack].mean()),
        "missed": float(1 - flagged[attack].mean()),
        "unseen_types_recall": float(flagged[unseen].mean()),
        "centres": detector.status(state)["centres"],
        "seconds": seconds,
        "families": {
            family: {
                "share": float(member.mean()),
                "one_against_rest": float(np.mean((scores.attack_class == code) == member)),
                "recall": float(flagged[member].mean()),
                "named": float(np.mean(scores.attack_class[member] == code)),
            }
            for code, (family, member) in enumerate(members.items())
        },
    }
