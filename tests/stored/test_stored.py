"""What a release stored must open, whole, in every later one. Never write these files again.

Each model learnt from synthetic records. Beside it are the records that came next, and the scores
that the release which stored it gave them.
"""

from pathlib import Path

import numpy as np
import orjson
import polars as pl
import pytest

from streamids.alerts.grouping import Grouper
from streamids.alerts.settings import AlertSettings
from streamids.formats.settings import FormatSettings
from streamids.pipeline import snapshot
from streamids.pipeline.settings import StreamSettings
from streamids.pipeline.stream import Stream

VERSION_1, VERSION_2 = (Path(__file__).parent / name for name in ("v1", "v2"))
SCORES = orjson.loads((VERSION_1 / "scores.json").read_bytes())
TABLES = StreamSettings(formats=FormatSettings(format="table"))


def restored(settings, model):
    stream = Stream(settings, "flows", 0)
    stream.restore(model.read_bytes())
    return stream


def assert_carries_on(stream, following, scores, done):
    records = following.read_bytes().splitlines()
    verdicts = stream.consume(records, np.arange(len(records)) + done).verdicts
    assert not verdicts["warming_up"].any()
    if stream.settings.detection.detector == "adaptive":
        # Its networks are trained again, so its scores are only like the old ones.
        assert np.corrcoef(verdicts["score"], scores)[0, 1] > 0.6
        assert 1 / 3 < np.median(verdicts["score"].to_numpy() / scores) < 3
        assert not verdicts["anomaly"].to_numpy()[np.less(scores, 0.5)].any()
    else:
        # Another processor may round differently.
        assert verdicts["score"].to_list() == pytest.approx(scores, rel=1e-2)
    assert stream.report()[0]["cumulative"]["records"] == done + len(records)


@pytest.mark.parametrize("detector", SCORES)
def test_a_version_1_model_carries_on_as_it_would_have(detector):
    stream = restored(StreamSettings().with_detection(detector=detector), VERSION_1 / f"{detector}.model")
    assert_carries_on(stream, VERSION_1 / "next.jsonl", SCORES[detector], 2050)


@pytest.mark.parametrize(("version", "done"), [(VERSION_1, 2050), (VERSION_2, 13_050)], ids=["v1", "v2"])
def test_a_table_model_carries_on_as_it_would_have(version, done):
    scores = orjson.loads((version / "table-scores.json").read_bytes())
    assert_carries_on(restored(TABLES, version / "table.model"), version / "next-rows.jsonl", scores, done)


def test_a_version_2_flow_model_keeps_its_labels():
    """Its analyst marked a backup as benign and named a scan. The theft differs from the backup in a host."""
    stream = restored(StreamSettings(), VERSION_2 / "adaptive.model")
    status = stream.status()["models"]["flow"]
    assert (status["warm_up"], status["classifier"], status["pinned_labels"]) == (1, True, 16)
    records = (VERSION_2 / "next.jsonl").read_bytes().splitlines()
    then = pl.DataFrame(orjson.loads((VERSION_2 / "verdicts.json").read_bytes()))
    now = stream.consume(records, np.arange(len(records)) + 9212).verdicts.with_columns(then["kind"])
    for kind in ("ordinary", "backup again", "theft", "scan again"):
        before, after = then.filter(kind=kind), now.filter(kind=kind)
        assert after["anomaly"].mean() == pytest.approx(before["anomaly"].mean(), abs=0.1)
        assert set(after["likely_class"].drop_nulls()) == set(before["likely_class"].drop_nulls())


def test_a_version_1_table_model_can_be_started_from_imported_and_stored_again():
    model = VERSION_1 / "table.model"
    started, importing = (
        Stream(TABLES.model_copy(update={"model": model}), "flows", 0),
        Stream(TABLES, "flows", 0),
    )
    importing.adopt(model.read_bytes())
    for stream in (started, importing):
        again = Stream(TABLES, "flows", 0)
        again.restore(stream.dump())
        (status,) = again.status()["models"].values()
        assert status["warm_up"] == 1


def test_version_1_alerts_are_still_open():
    grouper = Grouper(AlertSettings())
    grouper.restore(snapshot.decode((VERSION_1 / "alerts.snapshot").read_bytes()))
    assert "flood" in {alert["kind"] for alert in grouper.finish()}
