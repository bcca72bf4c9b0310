from pathlib import Path

import orjson
import pytest

from streamids.features.flow import FlowFeatures
from streamids.features.settings import FeatureSettings
from streamids.formats.messages import MessageParser
from streamids.formats.settings import FormatSettings
from streamids.pipeline.starting import open_stream_snapshot

STORED = Path(__file__).parents[1] / "stored" / "v2"


def test_host_context_of_version_2_carries_on_as_it_would_have():
    """next-context.json has each feature's sum over next.jsonl, as 0.2.0 derived it from this model."""
    (lane,) = open_stream_snapshot((STORED / "adaptive.model").read_bytes(), "adaptive")["lanes"]
    deriver = FlowFeatures(FeatureSettings())
    deriver.restore(lane["model"]["context"])
    (records,) = (
        MessageParser(FormatSettings()).parse((STORED / "next.jsonl").read_bytes().splitlines()).records
    )
    expected = orjson.loads((STORED / "next-context.json").read_bytes())
    assert deriver.derive(records.frame).select(*expected).sum().row(0, named=True) == pytest.approx(
        expected, 1e-4
    )
