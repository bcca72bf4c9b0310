import numpy as np
import pytest

from tests.findings.records import (
    DAY,
    DOMAIN,
    HOST,
    HOUR,
    MINUTE,
    RESOLVER,
    SERVER,
    browsing,
    conn,
    every,
    findings,
    found,
    labels,
    lookup,
    tls,
)

DESKS = [f"10.0.1.{number}" for number in range(1, 41)]


def joined(lists):
    return [record for each in lists for record in each]


def test_interim_records_show_a_connection_that_is_still_open_and_count_once():
    opening = conn(0, port=4444, state="S1")
    reports = [
        opening | {"_path": "open_conn", "duration": hours * HOUR, "orig_ip_bytes": hours * 50_000}
        for hours in range(1, 7)
    ]
    [finding] = findings(reports)
    assert (finding["kind"], finding["flows"], finding["src_bytes"]) == ("long_connection", 1, 300_000)
    assert finding["evidence"]["hours_open"] == 6


def test_a_long_web_connection_needs_a_name_against_it():
    flow = conn(0, duration=9 * HOUR, sent=2e6, received=3e6)
    assert found([flow]) == []
    assert found(browsing() + lookup(0, "slack.com", [SERVER]) + tls([flow], "slack.com")) == []
    assert found(browsing() + tls([flow], DOMAIN)) == [("long_connection", HOST, DOMAIN)]
    assert found([*browsing(), flow | {"history": "Dda", "conn_state": "OTH"}]) == []


@pytest.mark.parametrize("period", [0.5, 20 * MINUTE])
def test_a_tunnel_is_its_clients_and_not_the_resolvers(period):
    names = [f"{label}.t.{DOMAIN}" for label in labels(70, 40)]
    times = np.random.default_rng(0).exponential(period, len(names)).cumsum()
    asked = list(zip(times, names, strict=True))
    records = joined(
        lookup(at, name) + lookup(at, name, host=RESOLVER, server="8.8.8.8") for at, name in asked
    )
    [tunnel] = findings(records)
    assert (tunnel["kind"], tunnel["host"], tunnel["peer"]) == ("dns_tunnel", HOST, DOMAIN)
    assert tunnel["evidence"]["distinct_names"] == tunnel["flows"] == 70
    assert tunnel["destinations"]["top"] == [{"value": RESOLVER, "flows": 70}]


def test_large_questions_show_a_tunnel_on_flows_alone():
    def flows(length):
        return [lookup(place**1.5, f"{label}.{DOMAIN}")[0] for place, label in enumerate(labels(300, length))]

    assert found(flows(100)) == [("dns_tunnel", HOST, RESOLVER)]
    assert found(flows(20)) == []


def test_many_names_that_are_visited_or_shared_are_no_tunnel():
    names = [f"{label}.{DOMAIN}" for label in labels(80, 30)]
    visited = (lookup(at, name, [SERVER]) + tls([conn(at)], name) for at, name in enumerate(names))
    assert found(joined(visited)) == []
    assert (
        found(joined(lookup(at, name, host=desk) for at, name in enumerate(names) for desk in DESKS[:5]))
        == []
    )


def test_generated_domains_are_told_from_typing_errors_and_search_suffixes():
    def missing(names):
        return joined(lookup(place**2, name, missing=True) for place, name in enumerate(names))

    assert found(missing(f"{label}.com" for label in labels(60, 12))) == [("generated_domains", HOST, None)]
    assert found(missing(f"{label}.com" for label in labels(15, 12))) == []
    assert found(missing(f"{label}.com.office.local" for label in labels(200, 12))) == []


def file_sharing():
    rng = np.random.default_rng(0)
    return [
        conn(
            at, desk, rng.choice([other for other in DESKS if other != desk]), 445, sent=3000, received=25_000
        )
        for desk in DESKS
        for at in rng.uniform(0, 8 * HOUR, 40)
    ]


@pytest.mark.parametrize(("port", "technique"), [(445, "002"), (3389, "001"), (22, "004"), (5985, "006")])
def test_lateral_movement_stands_out_among_desks_that_share_files(port, technique):
    sent = 150_000 if port == 445 else 6000
    moves = [
        conn(HOUR + 200 * place, DESKS[0], desk, port, sent=sent, received=9000)
        for place, desk in enumerate(DESKS[1:8])
    ]
    [finding] = findings(file_sharing() + moves)
    assert (finding["kind"], finding["host"]) == ("lateral_movement", DESKS[0])
    assert (finding["technique"]["id"], finding["destinations"]["count"]) == (f"T1021.{technique}", 7)


def test_a_daily_round_is_low_and_its_switched_off_desks_are_no_scan():
    servers = [f"10.0.2.{number}" for number in range(250)]
    rounds = [
        conn(day * DAY + place * 5, HOST, desk, 5985, sent=9000, state="SF" if place % 8 else "S0")
        for day in range(3)
        for place, desk in enumerate(servers)
    ]
    assert [(each["kind"], each["risk"] < 40) for each in findings(rounds, least=0)] == [
        ("lateral_movement", True)
    ]


@pytest.mark.parametrize(
    "probes",
    [
        [(place * 3, desk, 445) for place, desk in enumerate(DESKS)],
        [(port / 10, DESKS[0], port) for port in range(1, 200)],
        [(place * 10 * MINUTE, f"10.0.3.{place}", 22) for place in range(100)],
        [(place, f"198.51.100.{place}", 23) for place in range(200)],
    ],
    ids=["hosts", "ports", "slow", "outside"],
)
def test_scans(probes):
    [scan] = findings([conn(at, HOST, server, port, state="S0") for at, server, port in probes])
    assert (scan["kind"], scan["host"], scan["flows"]) == ("scan", HOST, len(probes))


def test_a_stopped_clock_makes_no_burst():
    assert found([conn(0, HOST, desk, 445, state="S0") for desk in DESKS]) == []


def test_guessing_from_one_source_or_many_is_one_finding():
    def attempts(sources):
        return [
            conn(place * 20, sources[place % len(sources)], HOST, 22, sent=1600 + place % 50, received=2400)
            for place in range(120)
        ]

    assert found(attempts([DESKS[0]])) == [("password_guessing", DESKS[0], HOST)]
    [finding] = findings(attempts([f"198.51.100.{number}" for number in range(60)]))
    assert (finding["peer"], finding["sources"]["count"], finding["flows"]) == (HOST, 60, 120)


def test_varied_sessions_and_a_monitors_steady_logins_are_no_guessing():
    sizes = np.random.default_rng(0).lognormal(9, 1.5, 60)
    assert (
        found(
            [
                conn(place * 50, HOST, DESKS[0], 22, sent=3000, received=size)
                for place, size in enumerate(sizes)
            ]
        )
        == []
    )
    assert found([conn(at, HOST, DESKS[0], 22, sent=3000) for at in every(MINUTE)]) == []


def test_an_upload_in_small_pieces_outranks_a_far_larger_backup():
    pieces = [conn(at, sent=400_000) for at in every(10 * MINUTE, hours=12, jitter=0.9)]
    backup = [
        conn(night * DAY + 120 * part, DESKS[0], "203.0.113.77", sent=2e9)
        for night in range(4)
        for part in range(20)
    ]
    records = tls(pieces, DOMAIN) + tls(backup, "vault-of-copies.com")
    upload, routine = findings(records, least=0)
    assert (upload["kind"], upload["peer"], upload["technique"]["id"]) == ("upload", DOMAIN, "T1030")
    assert upload["risk"] >= 40 > routine["risk"]


def test_an_upload_to_a_popular_service_is_low():
    flow = conn(5, sent=3e9)
    assert found(lookup(0, "www.dropbox.com", [SERVER]) + tls([flow], "www.dropbox.com")) == []
    assert found(tls([flow], DOMAIN)) == [("upload", HOST, DOMAIN)]
