"""Speed beside the peers on KDD99, with every process on one core, as the median of the repeats."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks import labelled, streams
from benchmarks.peers import bridge
from streamids.cli.runtime import configure
from streamids.detectors.registry import build_detector

STREAM = "kdd99"
# The peers cost the same for every row, so a part of the stream gives their rate.
PEER_ROWS = 25_000


def evaluate(detector):
    """The whole process, from the compressed file. Returns seconds and accuracy."""
    file = streams.DATA / streams.SOURCES[STREAM].files[0]
    started = time.perf_counter()
    command = [sys.executable, "-m", "streamids", "evaluate", file, "--detector", detector, "--json"]
    summary = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return time.perf_counter() - started, summary["accuracy"]


def from_the_file(repeats):
    space, (rows,) = streams.encoded(streams.load(STREAM))
    with tempfile.TemporaryDirectory() as folder:
        bridge.write_arff(space, rows, arff := Path(folder, "stream.arff"))
        for detector, learner, peer in (
            ("ae-sat", "tree", "MOA's Hoeffding Adaptive Tree"),
            ("adaptive", "forest", "MOA's Adaptive Random Forest"),
        ):
            # The first run fills the compilation cache.
            evaluate(detector)
            ours = [evaluate(detector) for _ in range(repeats)]
            given = {"arff": str(arff), "learner": learner, "seed": 0}
            theirs = [bridge.ask("moa_learners", "timed_loop", **given) for _ in range(repeats)]
            yield compared(
                f"evaluate, {detector} (accuracy {ours[0][1]:.3f})",
                median(seconds for seconds, _ in ours) / rows.size,
                f"{peer} ({theirs[0]['accuracy']:.3f})",
                median(run["seconds"] for run in theirs) / rows.size,
            )


def on_arrays(repeats):
    space, (baseline, stream) = streams.encoded(*streams.split(streams.load(STREAM)))
    detector = build_detector(space, labelled.settings_for(0, 0).detection)

    def timed():
        state = detector.prime(detector.init(), baseline)
        started = time.perf_counter()
        detector.run(state, stream)
        return (time.perf_counter() - started) / stream.size

    timed()
    ours = median(timed() for _ in range(repeats))
    given = bridge.matrices(space, baseline, stream.take(slice(None, None, stream.size // PEER_ROWS)))
    for peer, job in (
        ("PySAD's KitNET", "kitnet"),
        ("River's Half-Space Trees", "streaming_half_space_trees"),
    ):
        runs = [bridge.ask("anomaly_detectors", job, seed=0, **given) for _ in range(repeats)]
        theirs = median(run["seconds"] / len(run["scores"]) for run in runs)
        yield compared("adaptive, no labels, on arrays", ours, peer, theirs)


def compared(path, ours, peer, theirs):
    return {"path": path, "us": ours * 1e6, "beside": peer, "its us": theirs * 1e6, "ratio": theirs / ours}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", choices=("file", "arrays"))
    options = parser.parse_args()
    if len(cores := os.sched_getaffinity(0)) > 1:
        # Thread pools take their size at import, so start again on one core.
        os.sched_setaffinity(0, {max(cores)})
        os.execv(sys.executable, sys.orig_argv)
    configure()
    parts = [
        part
        for name, part in (("file", from_the_file), ("arrays", on_arrays))
        if options.only in (None, name)
    ]
    for part in parts:
        labelled.show("Time per record", list(part(options.repeats)))


if __name__ == "__main__":
    main()
