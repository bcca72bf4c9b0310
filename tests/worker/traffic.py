"""Synthetic input for the worker's tests, and what one undisturbed stream makes of it."""

from functools import cache

import numpy as np

from streamids.cli.runtime import configure
from streamids.synthetic.scenarios import demo
from streamids.synthetic.zeek import zeek_lines

NOT_A_FLOW = b'{"_path":"dns","ts":1700000000.5,"uid":"C1","query":"example.org"}'


@cache
def _lines():
    return zeek_lines(demo(0))


def flows(count, start=0):
    """Labelled Zeek JSON. Attacks begin after 12,000 flows."""
    lines = _lines()
    return [lines[index % len(lines)] for index in range(start, start + count)]


def undisturbed_scores(values, detector="ae-sat"):
    configure()
    from streamids.detectors.settings import DetectorSettings
    from streamids.pipeline.settings import StreamSettings
    from streamids.pipeline.stream import Stream

    stream = Stream(StreamSettings(detection=DetectorSettings(detector=detector)), "flows", 0)
    return stream.consume(values, np.arange(len(values))).verdicts["score"].to_list()
