import random

import orjson
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.hunting_forms import Capture, flows_alone
from streamids.profiles.activity import decode
from tests.findings.records import (
    DAY,
    DOMAIN,
    HOST,
    HOUR,
    MINUTE,
    SERVER,
    START,
    Hunt,
    browsing,
    conn,
    every,
    findings,
    labels,
    lookup,
    tls,
)

BEACON = [conn(at) for at in every(2 * MINUTE, hours=5, jitter=0.2)]
ATTACKED = [
    *browsing(),
    *tls(BEACON, DOMAIN),
    *(
        record
        for at, label in enumerate(labels(50, 30))
        for record in lookup(at**2, f"{label}.moss-relay.org")
    ),
    *(conn(number, "10.0.0.9", f"10.0.5.{number}", 445, state="S0") for number in range(40)),
]


def one_way(flows):
    return flows_alone(Capture({"conn": flows})).logs["netflow"]


def connections(records):
    [profile] = Hunt().add(records).hunter.profiles.by_site()
    return profile.connections.sort("time")


def in_batches(hunt, records, size=500):
    for start in range(0, len(records), size):
        hunt.add(records[start : start + size])
    return hunt


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(1, 6))
def test_findings_do_not_depend_on_order_batches_or_restarts(seed, batches):
    records = random.Random(seed).sample(ATTACKED, len(ATTACKED))
    hunt = Hunt()
    for batch in range(batches):
        hunt.add(records[batch::batches]).findings()
        state, segments = hunt.hunter.dump()
        hunt.hunter = Hunt().hunter
        hunt.hunter.restore(orjson.loads(orjson.dumps(state)), segments)
    expected = findings(ATTACKED, least=0)
    assert len(expected) == 3
    assert hunt.findings(least=0) == expected


def test_an_unchanged_finding_is_not_reported_again():
    hunter = Hunt().add(ATTACKED).hunter
    assert len(hunter.hunt()) == 3
    assert hunter.hunt() == []


def test_two_sites_with_one_address_are_two_hosts():
    hunt = Hunt().add(BEACON, "north").add(BEACON[:100], "south")
    assert [(each["site"], each["flows"]) for each in hunt.findings()] == [("north", 150), ("south", 100)]


@pytest.mark.parametrize(
    "records",
    [
        one_way(BEACON),
        BEACON + [flow | {"ts": flow["ts"] + 0.3, "uid": "Cother", "orig_ip_bytes": 850} for flow in BEACON],
        one_way(BEACON) * 2 + BEACON,
    ],
    ids=["call and reply", "two sensors", "two exporters and a sensor"],
)
def test_several_records_of_a_connection_count_once(records):
    [finding] = findings(records)
    assert (finding["flows"], finding["src_bytes"], finding["dst_bytes"]) == (150, 150 * 900, 150 * 3000)


@pytest.mark.parametrize("ports", [(50_000, 4444), (1500, 3128), (40_000, 50_000)])
def test_the_slices_of_a_long_connection_add_up(ports):
    opening = conn(0, port=ports[1], duration=55.0) | {"id.orig_p": ports[0]}
    slices = [opening] + [
        opening | {"ts": START + at, "history": "ADad"} for at in every(5 * MINUTE, hours=5)
    ]
    records = one_way(slices)
    for record in records[1::2]:
        record["time_flow_start_ns"] += 10**7
    [row] = connections(records * 2).to_dicts()
    assert (row["client"], row["port"], row["sent"], row["received"]) == (HOST, ports[1], 61 * 900, 61 * 3000)
    assert row["duration"] == pytest.approx(5 * HOUR + 55, abs=0.1)


def test_on_public_addresses_the_end_with_more_counterparts_is_at_home():
    ours = "192.0.2.10"
    scanned = [conn(at, "198.51.100.66", ours, 22, state="S0") for at in every(MINUTE, hours=3)]
    [finding] = findings([flow | {"id.orig_h": ours} for flow in BEACON] + scanned)
    assert (finding["host"], finding["peer"]) == (ours, SERVER)


@pytest.mark.parametrize("wrong_by", [12 * HOUR, 365 * DAY, -365 * DAY])
def test_another_sensors_clock_changes_no_finding(wrong_by):
    others = [conn(at + wrong_by, "10.9.0.1", "10.9.0.2") for at in every(30, hours=5)]
    assert [each["flows"] for each in findings(BEACON + others)] == [150]


def test_a_day_stamped_a_year_ahead_is_kept_apart():
    ahead = [conn(at + 365 * DAY) for at in every(2 * MINUTE, hours=3)]
    [finding] = Hunt().add(ahead).add(BEACON).findings()
    assert finding["last_time"] - finding["first_time"] < DAY


def test_a_week_is_kept_and_what_is_older_was_searched_first():
    hunt = Hunt().add(BEACON)
    for day in range(1, 20):
        hunt.add([conn(day * DAY + at, server="10.0.0.2") for at in range(30)])
    [profile] = hunt.hunter.profiles.by_site()
    assert 7 <= (profile.connections["time"] // DAY).n_unique() <= 10
    assert [each["flows"] for each in hunt.findings()] == [150]


def test_within_a_small_budget_what_was_seen_once_goes_and_a_slow_beacon_stays():
    slow = [conn(at) for at in every(30 * MINUTE, jitter=0.2)]
    noise = [
        conn(at, f"10.1.{n % 50}.{n % 200}", f"100.{n % 60}.{n // 250}.{n % 250}")
        for n, at in enumerate(every(4))
    ]
    hunt = in_batches(Hunt(profile_memory=2), sorted(tls(slow, DOMAIN) + noise, key=lambda each: each["ts"]))
    assert sum(hunt.hunter.profiles.status().values()) < len(noise) / 4
    assert [(each["peer"], each["flows"]) for each in hunt.findings()] == [(DOMAIN, len(slow))]


def test_rolling_up_keeps_totals_and_the_rhythm():
    flows = [conn(at) for at in every(10, jitter=0.2)]
    hunt = in_batches(Hunt(profile_memory=2), flows)
    [profile] = hunt.hunter.profiles.by_site()
    assert profile.connections.height < len(flows) / 3
    assert profile.connections.select(pl.sum("flows", "sent")).row(0) == (len(flows), 900 * len(flows))
    [beacon] = hunt.findings()
    assert beacon["evidence"]["period_seconds"] == pytest.approx(10, rel=0.05)


def test_names_that_come_long_before_their_flows_wait_for_them():
    visits = tls([conn(at, server="198.51.100.1") for at in every(20)], "www.google.com")
    records = visits + tls(BEACON, DOMAIN)
    names = sorted((each for each in records if "server_name" in each), key=lambda each: each["ts"])
    hunt = in_batches(Hunt(profile_memory=2), names).add(BEACON)
    assert [each["peer"] for each in hunt.findings()] == [DOMAIN]


def test_a_closed_connection_names_its_server_once_the_names_are_forgotten():
    flows = [conn(at) for at in every(20, jitter=0.2)]
    hunt = in_batches(Hunt(profile_memory=2).add(lookup(0, DOMAIN, [SERVER])), flows[:3000])
    others = [lookup(at, f"{label}.com", host="10.0.0.9")[1] for at, label in enumerate(labels(2000, 9) * 2)]
    in_batches(hunt, sorted(others, key=lambda each: each["query"])).add(flows[3000:])
    [profile] = hunt.hunter.profiles.by_site()
    assert DOMAIN not in profile.names["name"]
    assert [(each["peer"], each["flows"]) for each in hunt.findings()] == [(DOMAIN, len(flows))]


def test_addresses_that_were_forgotten_leave_the_dictionary():
    beacon = tls([conn(at) for at in every(30 * MINUTE, jitter=0.2)], DOMAIN)
    noise = [conn(at, server=f"100.1.{n // 250}.{n % 250}") for n, at in enumerate(every(4))]
    hunt = in_batches(Hunt(profile_memory=2), sorted(beacon + noise, key=lambda each: each["ts"]))
    [profile] = hunt.hunter.profiles.by_site()
    assert profile.connections["server"].dtype.categories.to_series().len() < len(noise) / 2
    assert [each["peer"] for each in hunt.findings()] == [DOMAIN]


def test_a_closed_segment_stays_as_it_is():
    flows = [conn(at) for at in every(10)]
    hunt = in_batches(Hunt(profile_memory=2), flows[:4000])
    before = hunt.hunter.dump()[0]["profiles"]["flows"]["closed"]
    after = in_batches(hunt, flows[4000:]).hunter.dump()[0]["profiles"]["flows"]["closed"]
    assert after[: len(before)] == before != []


@pytest.mark.parametrize(
    "message", [b"", b"junk", b"[]\n", b'{"version":1}\n', b'{"version":1,"table":"x"}\nxx']
)
def test_a_stray_message_is_refused(message):
    with pytest.raises(ValueError):  # noqa: PT011
        decode(message)
