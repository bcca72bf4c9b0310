"""The default detector's alerts, with no labels."""

import orjson
import polars as pl
import pytest

from streamids.evaluation.run import FileRun
from streamids.formats.files import read_files
from streamids.formats.records import FLOW, Parsed, Records
from streamids.pipeline.settings import StreamSettings
from streamids.synthetic import scenarios
from tests.schemas import validator

SETTINGS = StreamSettings().with_detection(inline_labels="none")


def alerts_of(batches):
    run = FileRun(SETTINGS)
    for parsed in batches:
        for summary in run.process(parsed).summaries[:2]:
            validator("internal.summaries").validate(orjson.loads(orjson.dumps(summary)))
    run.finish()
    alerts = sorted(orjson.loads(orjson.dumps(run.alerts)).values(), key=lambda alert: -alert["risk"])
    for alert in alerts[:10]:
        validator("alerts").validate(alert)
    return alerts


@pytest.fixture(scope="module")
def synthetic_day():
    """Each attack's most severe alert."""
    flows = scenarios.demo().with_columns(index=pl.int_range(pl.len()))
    alerts = alerts_of(Parsed([Records(FLOW, part)]) for part in flows.iter_slices(5000))
    truth = dict(flows.select("sensor_id", "attack_class").iter_rows())
    return {truth[alert["samples"][0]["sensor_id"]]: alert for alert in reversed(alerts)}


@pytest.mark.parametrize(
    ("attack", "kind", "causes"),
    [
        ("exfiltration", "upload", {"upload", "src_bytes", "src_packets"}),
        ("beacon", "beacon", {"beacon"}),
        ("scan", "scan", {"failed_targets", "src_peers"}),
        ("flood", "flood", {"dst_flows", "dst_peers", "flood"}),
    ],
)
def test_an_alert_names_the_features_that_make_the_attack_what_it_is(synthetic_day, attack, kind, causes):
    alert = synthetic_day[attack]
    assert alert["kind"] == kind
    driver = alert["drivers"][0]
    assert driver["feature"] in causes
    assert driver["observed"] > driver["expected"]
    assert alert["finding"] or driver["description"] in alert["summary"]


@pytest.mark.parametrize("attack", ["beacon", "scan", "flood"])
def test_an_attack_s_alert_is_medium_or_above(synthetic_day, attack):
    assert synthetic_day[attack]["severity"] != "low"


def test_a_real_benign_day_is_quiet_and_the_malware_after_it_is_the_most_severe_alert(data):
    files = sorted((data / "captures" / "ctu-sme-11").iterdir())
    malware, *others = alerts_of(read_files(files, SETTINGS.formats))
    assert malware["title"].endswith("from 192.168.1.107 to 66.63.168.35")
    assert malware["severity"] != "low"
    assert malware["severity"] not in {alert["severity"] for alert in others}
    assert sum(alert["severity"] != "low" for alert in others) <= 1


def test_records_without_addresses_make_a_few_valid_alerts(data):
    alerts = alerts_of(read_files([data / "benchmarks" / "nsl-kdd" / "KDDTest+.txt.xz"], SETTINGS.formats))
    assert 1 <= len(alerts) <= 25
    assert alerts[0]["title"].startswith("Unusual records")
