import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamids.errors import StreamidsError
from streamids.profiles.activity import SCHEMAS, Activity
from streamids.profiles.settings import ProfileSettings
from streamids.profiles.store import Profiles
from streamids.profiles.tables import DAY, HOUR
from streamids.profiles.traffic import traffic_over_time
from streamids.web.hosts import host_reports, read_subject
from streamids.web.picture import Picture
from tests.web.inputs import alert, listing

START, HOST, OTHER = 1_700_006_400, "2001:db8::1", "2001:db8::2"


def flow(time, client, server, **fields):
    ends = {"src_ip": client, "src_port": 1024 + int(time) % 60_000, "dst_ip": server, "dst_port": 443}
    usual = {"protocol": "tcp", "duration": 1.0, "direction": "outbound", "failed": False, "reply": False}
    return ends | usual | {"time": START + time, "src_bytes": 100, "dst_bytes": 1000} | fields


def lookup(time, client, name, *answers):
    ends = {"src_ip": client, "src_port": 5353, "dst_ip": "10.0.0.53", "dst_port": 53, "time": START + time}
    return ends | {
        "kind": "dns",
        "name": name,
        "answers": answers,
        "nonexistent": not answers,
        "reply": False,
    }


@pytest.fixture(scope="module")
def picture():
    flows = [
        *(flow(day * DAY, client, "198.51.100.1") for day in range(4) for client in (HOST, OTHER)),
        *(flow(3 * DAY + minute * 60, HOST, f"203.0.113.{minute % 2}") for minute in range(1, 11)),
        flow(3 * DAY + HOUR, OTHER, HOST, dst_port=22, failed=True, direction="internal", dst_bytes=7),
    ]
    names = [
        lookup(3 * DAY, HOST, "c2.evil-domain.org", "203.0.113.0", "203.0.113.1"),
        lookup(3 * DAY, HOST, "qzx81.net"),
    ]
    store, picture = Profiles(ProfileSettings()), Picture()
    for site, table, rows in (("a", "flows", flows), ("a", "names", names), ("b", "flows", flows[:1])):
        store.add(Activity(site, "flows", 0, table, pl.DataFrame(rows, SCHEMAS[table])))
    picture.profiles = list(store.by_site())
    picture.queue.add(
        alert(HOST, "203.0.113.0", site="a", first_time=20, names=listing("c2.evil-domain.org"))
    )
    picture.queue.add(alert(OTHER, HOST, "lateral", site="a", first_time=10))
    picture.queue.add(alert("2001:db8::10", site="c"))
    return picture


def values(listed, *names):
    return [tuple(row[name] for name in ("value", *names)) for row in listed["top"]]


def test_a_host_has_its_alerts_peers_domains_and_what_is_new(picture):
    (view,) = host_reports(picture, HOST, "a", 10)
    assert [(each["kind"], each["own"]) for each in view["alerts"]] == [("lateral", False), ("beacon", True)]
    assert (view["flows"], view["sent"], view["received"]) == (15, 1407, 14_100)
    assert values(view["peers"], "flows", "others", "new") == [
        ("evil-domain.org", 10, [], True),
        ("198.51.100.1", 4, [OTHER], False),
    ]
    assert values(view["domains"], "nonexistent") == [("evil-domain.org", 0), ("qzx81.net", 1)]
    assert sorted(values(view["new"])) == [("evil-domain.org",), ("qzx81.net",)]
    assert values(view["callers"], "services", "unanswered") == [(OTHER, ["tcp/22"], 1)]
    assert sum(bucket["flows"] for bucket in view["traffic"]["buckets"]) == 15


def test_a_domain_or_an_outside_address_shows_who_talks_to_it(picture):
    (domain,) = host_reports(picture, read_subject(" C2.Evil-Domain[.]org. "), None, 10)
    assert values(domain["callers"], "flows") == [(HOST, 10)]
    assert values(domain["askers"]) == [(HOST,)]
    assert sorted(domain["aliases"]) == ["203.0.113.0", "203.0.113.1"]
    assert len(domain["alerts"]) == 1
    (address,) = host_reports(picture, "198.51.100.1", "a", 1)
    assert (address["callers"]["count"], len(address["callers"]["top"])) == (2, 1)


def test_sites_stay_apart_and_an_unknown_host_is_empty(picture):
    def flows(subject):
        return [
            (each["site"], each["flows"], len(each["alerts"]))
            for each in host_reports(picture, subject, None, 9)
        ]

    assert flows(read_subject("[2001:0DB8:0::1]")) == [("a", 15, 2), ("b", 1, 0)]
    assert flows("2001:db8::10") == [("c", 0, 1)]
    assert flows("10.9.9.9") == flows("nowhere.example") == [(None, 0, 0)]


@pytest.mark.parametrize("text", ["", "10.0.1", "10.0.0.256", "10.0.0.0/8", "a b", "http://a.example/"])
def test_what_is_neither_an_address_nor_a_domain_is_refused(text):
    with pytest.raises(StreamidsError, match="neither an address nor a domain"):
        read_subject(text)


@given(st.lists(st.tuples(st.floats(0, 7 * DAY), st.floats(0, 1e11), st.integers(1, 9999)), min_size=1))
def test_traffic_over_time_loses_nothing_and_stays_small(rows):
    frame = pl.DataFrame(rows, ["time", "duration", "flows"], orient="row")
    frame = frame.with_columns(end=pl.col("time") + pl.col("duration"), sent=1e9, received=None)
    buckets = pl.DataFrame(traffic_over_time(frame.cast({"received": pl.Float64}))["buckets"])
    assert buckets.height <= 101
    assert buckets["flows"].sum() == pytest.approx(frame["flows"].sum(), abs=5)
    assert buckets["sent"].sum() == pytest.approx(frame["sent"].sum())
