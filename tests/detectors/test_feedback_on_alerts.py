"""An analyst labels one alert of a synthetic office, and the same thing happens again that afternoon."""

from functools import cache

import polars as pl
import pytest

from benchmarks.labelled import settings_for
from streamids.alerts.settings import AlertSettings
from streamids.evaluation.run import FileRun
from streamids.features.space import HOSTS
from streamids.formats.records import ATTACK, BENIGN, FLOW, Parsed, Records
from streamids.pipeline.labelled_examples import example_of
from streamids.pipeline.stream import Stream
from streamids.pipeline.verdicts import Position
from streamids.synthetic import attacks, scenarios
from streamids.synthetic.connections import HOUR
from streamids.synthetic.office import START
from streamids.worker.control.sites import as_seen_from

SETTINGS = settings_for(0, 0)
OFFICE = scenarios.quiet(20_000)
HOST = OFFICE.filter(pl.col("dst_port") == 443, pl.col("src_local"))["src_ip"].mode().sort()[0]
MORNING, NOON, AFTERNOON = (START + hour * HOUR for hour in (11, 13.5, 14))

# A seed fixes the host at the far end. The second occasion is `more` than the first.
HABITS = {
    "scanner": lambda start, more: attacks.slow_scan(HOST, start, pause=10 - 3 * more, probes=200),
    "updater": lambda start, more: attacks.beacon(HOST, start, period=30 + 7.5 * more, hours=2 + more / 2),
    "backup": lambda start, more: attacks.upload(HOST, start, megabytes=500 + 400 * more, parts=10),
    "load test": lambda start, more: attacks.flood(HOST, start, flows=500 + 500 * more, seed=more),
}
# All but the first look just like one of the habits, and differ from it in a host.
THREATS = {
    "port scan": attacks.slow_scan(HOST, AFTERNOON + 4 * HOUR, pause=5, target="10.9.9.9"),
    "implant": attacks.beacon(HOST, AFTERNOON, period=30, hours=3, seed=1),
    "theft": attacks.upload(HOST, AFTERNOON + 2 * HOUR, parts=10, seed=1),
}


def batch(frame):
    return Parsed([Records(FLOW, frame)])


@cache
def morning_of(habit):
    """The stream at noon, the samples of the habit's alert, and the rest of the day."""
    parts = {"first": HABITS[habit](MORNING, 0), "again": HABITS[habit](AFTERNOON, 1), **THREATS}
    day = attacks.inject(OFFICE, *(part.with_columns(attack_class=pl.lit(n)) for n, part in parts.items()))
    noon = (day["time"] > NOON).arg_max()
    run = FileRun(SETTINGS)
    run.process(batch(day[:noon]))
    run.finish()

    def is_habit(sample):
        return day["attack_class"][Position.parse(sample["id"]).offset] == "first"

    alerts = [alert for alert in run.alerts.values() if is_habit(alert["samples"][0])]
    return run.stream.dump(), max(alerts, key=lambda alert: alert["flows"])["samples"], day[noon:]


def afternoon_of(habit, *labels):
    """How many flows of each kind are flagged, after the alert has been given these labels in turn."""
    snapshot, samples, rest = morning_of(habit)
    stream = Stream(SETTINGS, "file", 0)
    stream.restore(snapshot)
    for label in labels:
        taught = {"label": label, "attack_class": None}
        stream.teach([{"id": sample["id"], "example": sample["example"], **taught} for sample in samples])
    kinds = stream.process(batch(rest)).verdicts.group_by(pl.col("attack_class").fill_null("ordinary"))
    return dict(kinds.agg(pl.col("anomaly").sum()).iter_rows())


@pytest.mark.parametrize("habit", HABITS)
def test_marking_one_false_alert_stops_its_recurrences_and_no_attack_of_the_same_host(habit):
    before, after = afternoon_of(habit), afternoon_of(habit, BENIGN)
    assert before["again"] >= 5
    assert after["again"] <= 0.1 * before["again"]
    assert after["ordinary"] <= before["ordinary"]
    for threat in THREATS:
        assert after[threat] >= 0.9 * before[threat] > 0


@pytest.mark.parametrize("habit", HABITS)
def test_correcting_the_label_undoes_it(habit):
    before, after = afternoon_of(habit), afternoon_of(habit, BENIGN, ATTACK)
    assert all(after[kind] >= before[kind] for kind in ("again", *THREATS))
    assert after["ordinary"] <= before["ordinary"]


@pytest.mark.parametrize(("site", "excused"), [("paris", True), ("rome", False)])
def test_a_benign_label_excuses_no_host_of_another_site_with_the_same_address(site, excused):
    snapshot, samples, rest = morning_of("backup")
    sites = AlertSettings(site=["file=paris", f"other={site}"])
    stream = Stream(SETTINGS.model_copy(update={"alerts": sites}), "other", 0)
    stream.restore(snapshot)
    taught = {"label": BENIGN, "attack_class": None}
    stream.teach([as_seen_from(stream, {"id": s["id"], "example": s["example"], **taught}) for s in samples])
    anomalies = stream.process(batch(rest)).verdicts.filter("anomaly")
    assert ("again" not in anomalies["attack_class"]) == excused


def test_labelling_a_theft_names_the_next_and_leaves_the_backup_excused():
    snapshot, samples, rest = morning_of("backup")
    stream = Stream(SETTINGS, "file", 0)
    stream.restore(snapshot)
    for sample in samples:
        # The very same features, between other hosts.
        elsewhere = sample["example"] | {"features": sample["example"]["features"] | dict.fromkeys(HOSTS, 7)}
        backup = {"id": sample["id"], "label": BENIGN, "attack_class": None, "example": sample["example"]}
        theft = {"id": f"x{sample['id']}", "label": ATTACK, "attack_class": "stolen", "example": elsewhere}
        stream.teach([backup, theft])
    anomalies = stream.process(batch(rest)).verdicts.filter("anomaly")
    assert "again" not in anomalies["attack_class"]
    for threat in THREATS:
        named = anomalies.filter(attack_class=threat)["likely_class"].is_not_null().mean()
        assert named > 0.8 if threat == "theft" else named == 0


def test_a_missed_flow_labelled_without_its_context_flags_its_like_on_its_own_hosts_only():
    leak = attacks.upload(HOST, MORNING, megabytes=0.02, parts=2, seed=9)
    later = pl.concat([leak, leak.with_columns(dst_ip=pl.lit("203.0.113.9"))])
    day = attacks.inject(OFFICE, later.with_columns(pl.col("time") + 3 * HOUR))
    noon = (day["time"] > NOON).arg_max()
    example = example_of(Records(FLOW, leak[:1]), SETTINGS.features)

    def flagged(lessons):
        stream = Stream(SETTINGS, "file", 0)
        stream.process(batch(day[:noon]))
        stream.teach(lessons)
        return set(stream.process(batch(day[noon:])).verdicts.filter("anomaly")["offset"])

    added = flagged([{"id": "elsewhere:3:7", "label": ATTACK, "attack_class": "leak", "example": example}])
    assert added - flagged([]) == set(day.filter(pl.col("dst_ip") == leak["dst_ip"][0])["index"])
