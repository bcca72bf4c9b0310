from streamids.evaluation.summary import summarise
from streamids.pipeline.settings import StreamSettings
from streamids.pipeline.stream import Stream


def test_alerts_that_have_ended_are_not_counted():
    alerts = [{"severity": "high", "ended": None}, {"severity": "low", "ended": "Withdrawn"}]
    summary = summarise(Stream(StreamSettings(), "flows", 0).report(), alerts)
    assert (summary["alerts"], summary["alerts_by_severity"]) == (1, {"high": 1})
