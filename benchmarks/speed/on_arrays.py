"""Prints the records a second that `adaptive` tests and trains on, with no labels, given their features."""

import sys
import time

from streamids.cli.runtime import configure

configure()

from benchmarks import labelled, streams  # noqa: E402
from streamids.detectors.building import build_detector  # noqa: E402

space, (baseline, stream) = streams.encoded(*streams.split(streams.load(sys.argv[1])))
detector = build_detector(space, labelled.settings_for(0, 0).detection)
detector.run(detector.prime(detector.init(), baseline), baseline)  # loads the compiled loop
state = detector.prime(detector.init(), baseline)
started = time.perf_counter()
detector.run(state, stream)
print(stream.size / (time.perf_counter() - started))
