"""Prints, for each round, the milliseconds of CPU that `Stream.consume` takes for a few real flows."""

import sys
import time

from streamids.cli.runtime import configure

BATCH, BATCHES, WARM_FLOWS = 10, 200, 5000


def main(repeats):
    configure()
    import numpy as np

    from benchmarks.speed.captures import repeated_captures
    from streamids.pipeline.settings import StreamSettings
    from streamids.pipeline.stream import Stream

    flows = repeated_captures(WARM_FLOWS + repeats * BATCHES * BATCH)
    stream = Stream(StreamSettings(), "flows", 0)
    stream.consume(flows[:WARM_FLOWS], np.arange(WARM_FLOWS))
    for starts in np.arange(WARM_FLOWS, len(flows), BATCH).reshape(repeats, BATCHES):
        before = time.process_time()
        for start in starts:
            stream.consume(flows[start : start + BATCH], np.arange(start, start + BATCH))
        print((time.process_time() - before) / BATCHES * 1000)


if __name__ == "__main__":
    main(int(sys.argv[1]))
