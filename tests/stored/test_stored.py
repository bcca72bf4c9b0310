"""What a release stored must open, whole, in every later one. Never write these files again.

Each model learnt from synthetic flows; `next.jsonl` holds the flows that came next, and
`scores.json` what the model that stored the file made of them.
"""

from pathlib import Path

import numpy as np
import orjson
import pytest

from streamids.alerts.grouping import Grouper
from streamids.alerts.settings import AlertSettings
from streamids.pipeline import snapshot
from streamids.pipeline.settings import StreamSettings
from streamids.pipeline.stream import Stream

VERSION_1 = Path(__file__).parent / "v1"
SCORES = orjson.loads((VERSION_1 / "scores.json").read_bytes())


@pytest.mark.parametrize("detector", SCORES)
def test_a_version_1_model_carries_on_as_it_would_have(detector):
    stream = Stream(StreamSettings().with_detection(detector=detector), "flows", 0)
    stream.restore((VERSION_1 / f"{detector}.model").read_bytes())
    flows = (VERSION_1 / "next.jsonl").read_bytes().splitlines()
    verdicts = stream.consume(flows, np.arange(len(flows)) + 2050).verdicts
    assert not verdicts["warming_up"].any()
    # Another processor may round differently.
    assert verdicts["score"].to_list() == pytest.approx(SCORES[detector], rel=1e-2)
    assert stream.report()[0]["cumulative"]["records"] == 2050 + len(flows)


def test_version_1_alerts_are_still_open():
    grouper = Grouper(AlertSettings())
    grouper.restore(snapshot.decode((VERSION_1 / "alerts.snapshot").read_bytes()))
    assert "flood" in {alert["kind"] for alert in grouper.finish()}
