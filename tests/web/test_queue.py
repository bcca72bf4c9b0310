import time
from ipaddress import ip_address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamids.alerts.triage import Triage
from streamids.errors import StreamidsError
from streamids.web import labels as label_limits
from streamids.web import queue as limits
from streamids.web import search
from streamids.web.picture import Picture
from streamids.worker.labels.message import Label
from tests.web.inputs import alert, listing, request, revised, sample

SCANNED = [f"10.9.0.{number}" for number in range(200)]
SEARCHED = {
    "one": alert("10.0.1.1", services=listing("tcp/22"), samples=[sample("10.0.1.1", "198.51.100.7", 22)]),
    "ten": alert("10.0.1.10", "203.0.113.22", services=listing("tcp/2222"), names=listing("notevil.example")),
    "six": alert("2001:db8::1", "2001:db8:f::22", "upload", names=listing("a.evil.example"), site="paris"),
    "scan": alert("10.2.0.1", kind="scan", id="alert-00abcdef", destinations=listing(*SCANNED), samples=[]),
}


def picture_of(*alerts):
    picture = Picture()
    for each in alerts:
        picture.queue.add(each)
    return picture


@pytest.mark.parametrize(
    ("words", "found"),
    {
        "10.0.1.1": "one",
        " 10.0.1[.]1, ": "one",
        "::ffff:10.0.1.1": "one",
        "198.51.100.7": "one",
        "10.0.1.0/24": "one ten",
        "10.0.1.": "one ten",
        "10.0.1.2": "",
        "10.9.0.199": "scan",
        "2001:0DB8:0:0::1": "six",
        "[2001:db8:f::22]:443": "six",
        "2001:db8::/32": "six",
        "22": "one",
        "port 22": "one",
        "tcp/22": "one",
        "22/tcp": "one",
        "20-3000 10.0.1.10": "ten",
        "10.0.1.1:50000": "one",
        "10.0.1.1:23": "",
        "EVIL.example.": "six",
        "hxxps://a.evil[.]example/x?y=1 paris": "six",
        "evil": "six",
        "upl paris": "six",
        "T1071 scan": "scan",
        "flows:0:0": "one ten six",
        "alert-00ab": "scan",
        "( [ \\ *": "",
    }.items(),
)
def test_search_matches_whole_values(words, found):
    rows = picture_of(*SEARCHED.values()).queue.rows(words)
    assert {row["id"] for row in rows} == {SEARCHED[name]["id"] for name in found.split()}


@given(st.ip_addresses(v=4), st.ip_addresses(v=4), st.integers(0, 32))
def test_a_network_matches_the_addresses_in_it(host, other, bits):
    index = search.index(SEARCHED["scan"] | {"sources": listing(str(host)), "destinations": listing()})
    network = ip_network((other, bits), strict=False)
    assert search.parse(str(network))(index) == (ip_address(host) in network)


@given(st.text())
def test_any_text_can_be_searched_for(words):
    assert search.parse(f"{words} 10.77.0.1")(search.index(SEARCHED["one"])) is False


def test_a_full_queue_drops_low_alerts_first(monkeypatch):
    monkeypatch.setattr(limits, "MOST_ALERTS", 10)
    low = alert(risk=10)
    alerts = [alert(updated=0), *(low | {"id": f"alert-{number}", "updated": number} for number in range(99))]
    queue = picture_of(*alerts).queue
    assert queue.listing()["total"] <= 11
    assert queue.alert(alerts[0]["id"])
    assert queue.alert("alert-98")


def test_hosts_with_several_kinds_come_first_and_sites_stay_apart():
    queue = picture_of(
        alert("10.0.0.1", risk=95),
        alert("10.0.0.1", kind="scan", risk=45, site="paris"),
        alert("10.0.0.2", risk=45),
        alert("10.0.0.2", kind="scan", risk=41),
    ).queue
    ranked = [(host["address"], host["site"]) for host in queue.hosts()]
    assert ranked == [("10.0.0.2", None), ("10.0.0.1", None), ("10.0.0.1", "paris")]
    assert [row["risk"] for row in queue.listing()["alerts"]] == [95, 45, 41, 45]


@pytest.mark.parametrize("mark", ["acknowledged", "resolved", "dismissed", "benign", "attack"])
def test_an_alert_that_escalates_is_to_be_triaged_again(mark):
    first = alert(risk=45, updated=100, last_time=100)
    picture = picture_of(first)
    if mark in ("benign", "attack"):
        picture.labels.add(Label(id=first["id"], label=mark), 200, (0, 0))
    else:
        picture.queue.add_triage(Triage(id=first["id"], state=mark, severity="medium", time=200))
    picture.queue.add(revised(first, risk=50))
    assert picture.totals()["to_triage"] == 0
    picture.queue.add(revised(first, severity="high", revision=9))
    assert picture.totals()["to_triage"] == 1
    assert picture.queue.alert(first["id"])["returned"] == "escalated"


@pytest.mark.parametrize(("state", "becomes"), [("resolved", "new"), ("dismissed", "dismissed")])
def test_only_a_resolved_alert_returns_by_going_on(state, becomes):
    ongoing = alert(last_time=time.time())
    queue = picture_of(ongoing).queue
    queue.add_triage(Triage(id=ongoing["id"], state=state, severity="high", time=time.time() - 3600))
    assert queue.alert(ongoing["id"])["state"] == becomes


def test_a_finding_that_ends_on_its_label_has_not_escalated_and_a_withdrawn_one_leaves_the_queue():
    labelled, withdrawn = alert(updated=100), alert(updated=100)
    picture = picture_of(labelled, withdrawn)
    picture.labels.add(Label(id=labelled["id"], label="benign"), 200, (0, 0))
    for each in (labelled, withdrawn):
        picture.queue.add(revised(each, severity="low", risk=0, ended="It no longer stands."))
    listed = [(row["id"], row["state"]) for row in picture.queue.listing()["alerts"]]
    assert listed == [(labelled["id"], "dismissed")]
    assert picture.queue.listing(state="dismissed")["total"] == 2


def test_no_number_of_other_labels_removes_a_mark(monkeypatch):
    monkeypatch.setattr(label_limits, "MOST_FLOW_LABELS", 50)
    marked = alert(updated=0)
    picture = picture_of(marked)
    picture.labels.add_request(request(0), 0)
    for offset, name in enumerate([marked["id"], *(f"flows:0:{number}" for number in range(500))]):
        picture.labels.add(Label(id=name, label="benign"), offset, (0, offset))
    assert picture.queue.alert(marked["id"])["state"] == "dismissed"
    assert picture.totals()["requests"] == 0


def test_a_label_that_the_worker_refuses_gives_way_to_the_one_before():
    labels = Picture().labels
    labels.refuse("alert-1", (0, 1), "it has expired")
    labels.add(Label(id="alert-1", label="benign"), 20, (0, 1))
    labels.add(Label(id="alert-1", label="attack"), 10, (0, 0))
    with pytest.raises(StreamidsError, match="future"):
        labels.add(Label(id="alert-1", label="benign", time=10_000), 30, (0, 2))
    assert labels.of("alert-1")["label"]["label"] == "attack"
    assert labels.of("alert-1")["refusal"] == "it has expired"
