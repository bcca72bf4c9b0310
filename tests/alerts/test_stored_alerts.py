"""Alert state that 0.2.0 wrote, from made-up flows. Never write these files again."""

from pathlib import Path

import orjson

from streamids.alerts.rules import AllowRule
from streamids.kafka.batches import Partition
from streamids.kafka.outbox import Outbox
from streamids.kafka.snapshots import Saved
from streamids.pipeline import snapshot
from streamids.worker.alert import Alerting
from streamids.worker.settings import WorkerSettings
from tests.alerts.traffic import Deployment, flow, scan

STORED = Path(__file__).parents[1] / "stored" / "v2"
THEN = orjson.loads((STORED / "alerts.json").read_bytes())


def restored(name):
    run = Deployment()
    run.grouper.restore(snapshot.decode((STORED / name).read_bytes())["grouper"])
    run.restart()
    # Allowing everything for a moment has every alert published again.
    rules, everything = run.grouper.exemptions.rules, AllowRule.parse("network=0.0.0.0/0")
    rules.allow(everything)
    run.review()
    rules.revoke(everything.id)
    return run.review()


def test_alerts_keep_their_ids_and_all_that_they_said():
    now = {alert["id"]: alert for alert in restored("alerts.snapshot").final()}
    assert len(now) == len(THEN["published"]) == 5
    for old in THEN["published"]:
        new = now[old["id"]]
        assert new["revision"] > old["revision"]
        assert new["samples"][0] == old["samples"][0]
        for name in ("kind", "risk", "flows", "first_time", "last_time", "src_bytes", "timeline", "drivers"):
            assert new[name] == old[name]
        for name in ("sources", "destinations", "services"):
            assert {**new[name], "others": None} == {**old[name], "others": None}


def test_unread_summaries_and_later_flows_join_the_stored_alerts():
    ids = {alert["kind"]: alert["id"] for alert in THEN["published"]}
    run = restored("alerts.snapshot").tell(*THEN["unread"]).feed(scan(10, start=3000))
    flows = {alert["id"]: alert["flows"] for alert in run.final()}
    assert (flows[ids["repeated"]], flows[ids["scan"]]) == (80, 210)
    assert sum(flows.values()) == sum(alert["flows"] for alert in THEN["published"]) + 100


def test_a_summariser_keeps_its_rules_and_counts():
    run = Deployment()
    run.summariser().restore(THEN["summariser"])
    status = run.summariser().status()
    assert status["warm_up_digest"].pop("sources") == []
    assert status == THEN["status"]
    [rule] = status["allow_rules"]
    assert AllowRule.parse(rule["rule"]).id == rule["id"]
    assert run.feed([flow(src_ip="10.0.9.2", dst_port=873)]).messages == []


def test_the_snapshot_of_a_rewound_stage_that_its_own_release_could_not_open_opens():
    stored = snapshot.decode((STORED / "alerts-rewound.snapshot").read_bytes())["grouper"]
    ids = {orjson.loads(text)["id"] for text in stored["alerts"]}
    assert set(orjson.loads(stored["keys"]).values()) - ids
    assert {alert["id"] for alert in restored("alerts-rewound.snapshot").final()} == ids


def test_the_stage_sends_what_its_snapshot_still_owed():
    blob = (STORED / "alerts.snapshot").read_bytes()
    [owed] = orjson.loads(snapshot.decode(blob)["unsent"])
    stage, outbox = Alerting(WorkerSettings(), lambda _: [], Partition("summaries", 0)), Outbox({})
    stage.restore(Saved(blob))
    assert stage.tick(outbox, final=False)
    assert orjson.loads(outbox.runs[0].values[0]) == owed
