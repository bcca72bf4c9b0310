"""KDD99 with no broker, beside MOA, PySAD and River."""

import subprocess
import sys
import time

from benchmarks import streams
from benchmarks.peers import bridge
from benchmarks.running import pinned
from benchmarks.speed.ratios import in_turn, row

STREAM = "kdd99"
# The peers cost the same for every row, so a part of the stream gives their rate.
PEER_ROWS = 10_000


def output_of(*arguments):
    return subprocess.run(pinned([sys.executable, "-m", *arguments]), check=True, capture_output=True).stdout


def evaluate(rig, repeats):
    """Our whole process, from the compressed file, against a loop in a JVM that is already running."""
    space, (rows,) = streams.encoded(streams.load(STREAM))
    bridge.write_arff(space, rows, arff := rig.folder / "stream.arff")
    file = streams.DATA / streams.SOURCES[STREAM].files[0]
    for detector, learner, peer, target in (
        ("ae-sat", "tree", "MOA's Hoeffding Adaptive Tree", "3x"),
        ("adaptive", "forest", "MOA's Adaptive Random Forest", "6x"),
    ):

        def ours(detector=detector):
            started = time.perf_counter()
            output_of("streamids", "evaluate", file, "--detector", detector, "--json")
            return rows.size / (time.perf_counter() - started)

        def theirs(learner=learner):
            given = {"arff": str(arff), "learner": learner, "seed": 0}
            return rows.size / bridge.ask("moa_learners", "timed_loop", pin=True, **given)["seconds"]

        ours()  # fills the compilation cache
        yield row(f"`evaluate`, `{detector}`, all labels", peer, *in_turn(repeats, ours, theirs), target)


def arrays(_rig, repeats):
    space, (baseline, stream) = streams.encoded(*streams.split(streams.load(STREAM)))
    given = bridge.matrices(space, baseline, stream.take(slice(None, None, stream.size // PEER_ROWS)))

    def peer(job):
        answer = bridge.ask("anomaly_detectors", job, pin=True, seed=0, **given)
        return len(answer["scores"]) / answer["seconds"]

    ours, kitnet, trees = in_turn(
        repeats,
        lambda: float(output_of("benchmarks.speed.on_arrays", STREAM)),
        lambda: peer("kitnet"),
        lambda: peer("streaming_half_space_trees"),
    )
    yield row("`adaptive`, no labels, on arrays", "PySAD's KitNET", ours, kitnet, "100x")
    yield row("`adaptive`, no labels, on arrays", "River's Half-Space Trees", ours, trees, "8x")
