import numpy as np
import pytest

from tests.findings.records import (
    DAY,
    DOMAIN,
    HOST,
    HOUR,
    MINUTE,
    SERVER,
    Hunt,
    beside,
    browsing,
    conn,
    every,
    findings,
    found,
    lookup,
    tls,
)


def calls(times, **fields):
    return [conn(at, **fields) for at in times]


def named(flows, name=DOMAIN):
    servers = sorted({flow["id.resp_h"] for flow in flows})
    return [*lookup(0, name, servers, flows[0]["id.orig_h"]), *tls(flows, name)]


@pytest.mark.parametrize("jitter", [0, 0.2, 0.5])
@pytest.mark.parametrize("period", [5, MINUTE, 15 * MINUTE, HOUR])
def test_a_beacon_to_an_obscure_domain_is_found_at_any_pace(period, jitter):
    flows = calls(every(period, hours=min(48, period), jitter=jitter))
    [beacon] = findings(browsing() + named(flows, f"cdn.{DOMAIN}"))
    assert (beacon["kind"], beacon["host"], beacon["peer"]) == ("beacon", HOST, DOMAIN)
    assert beacon["evidence"]["period_seconds"] == pytest.approx(period, rel=0.15)
    assert beacon["flows"] == beacon["evidence"]["calls"] == len(flows)
    assert [entry["value"] for entry in beacon["names"]["top"]] == [DOMAIN, f"cdn.{DOMAIN}"]
    assert beacon["technique"]["id"] == "T1071"


def test_a_call_a_minute_is_medium_within_an_hour_on_flows_alone():
    assert found(calls(every(MINUTE, hours=0.9, jitter=0.2))) == [("beacon", HOST, SERVER)]


@pytest.mark.parametrize("seed", range(5))
def test_calls_at_random_times_through_a_working_day_are_no_beacon(seed):
    times = np.random.default_rng(seed).uniform(0, 12 * HOUR, 40 * 3**seed)
    assert findings(browsing() + named(calls(times)), least=0) == []


def test_calls_at_random_times_around_the_clock_are_one():
    times = np.random.default_rng(0).uniform(0, DAY, 300)
    assert found(browsing() + named(calls(times))) == [("beacon", HOST, DOMAIN)]


def test_a_change_of_period_hides_nothing():
    times = np.concatenate([every(MINUTE, 2, 0.2), 2 * HOUR + every(10 * MINUTE, 20, 0.2)])
    assert found(named(calls(times))) == [("beacon", HOST, DOMAIN)]


def test_padding_and_calls_of_several_connections_hide_nothing():
    rng = np.random.default_rng(0)
    flows = [conn(at + step, sent=rng.uniform(500, 9000)) for at in every(5 * MINUTE) for step in (0, 1, 4)]
    [beacon] = findings(named(flows))
    assert beacon["evidence"]["period_seconds"] == pytest.approx(5 * MINUTE)


@pytest.mark.parametrize("choose", [lambda rng, n: rng.integers(6, size=n), lambda _, n: np.arange(n) % 6])
def test_rotating_addresses_are_one_beacon_with_or_without_names(choose):
    times = every(MINUTE, jitter=0.1)
    places = choose(np.random.default_rng(0), len(times))
    flows = [conn(at, server=f"203.0.113.{place + 1}") for at, place in zip(times, places, strict=True)]
    for records in (flows, named(flows)):
        [beacon] = findings(records)
        assert (beacon["destinations"]["count"], beacon["flows"]) == (6, len(flows))


def test_calls_that_are_never_answered_are_found_within_minutes():
    [beacon] = findings(calls(every(2, hours=0.12), port=5888, state="REJ"))
    assert beacon["unanswered"] == beacon["flows"]


def test_a_popular_name_lowers_suspicion_only_if_dns_confirms_it():
    flows = calls(every(MINUTE))
    [honest] = findings(browsing() + named(flows, "www.microsoft.com"), least=0)
    [borrowed] = findings(browsing() + tls(flows, "www.microsoft.com"))
    assert honest["risk"] < 40 < 60 < borrowed["risk"]
    assert (borrowed["peer"], borrowed["names"]["top"][-1]["value"]) == (SERVER, "www.microsoft.com")


def test_a_customer_of_a_popular_platform_is_not_popular():
    name = "d3x9k2.cloudfront.net"
    assert found(browsing() + named(calls(every(10 * MINUTE)), name)) == [("beacon", HOST, name)]


def test_a_list_replaces_the_popular_domains(tmp_path):
    (tmp_path / "popular.csv").write_text(f"Rank,Domain\r\n1,WWW.{DOMAIN.upper()}\r\n", encoding="utf-8-sig")
    records = named(calls(every(10 * MINUTE))) + named(calls(every(600), server="203.0.113.1"), "google.com")
    assert found(records, popular_domains=tmp_path / "popular.csv") == [("beacon", HOST, "google.com")]


def test_a_slow_poller_is_low_without_names_and_so_is_one_that_many_hosts_share():
    assert found(calls(every(15 * MINUTE))) == []
    shared = [named(calls(every(10 * MINUTE), host=f"10.0.1.{number}")) for number in range(1, 9)]
    assert found([record for each in shared for record in each]) == []


def test_time_servers_and_public_resolvers_are_not_beacons():
    udp = {"proto": "udp", "history": "Dd"}
    records = calls(every(64), port=123, **udp) + calls(every(30), server="8.8.8.8", port=53, **udp)
    assert findings(records, least=0) == []


def test_a_providers_resolver_is_no_beacon_with_or_without_names():
    times = np.random.default_rng(0).uniform(0, DAY, 3000)
    asked = [lookup(at, f"site-{place % 400}.com", server=SERVER) for place, at in enumerate(times)]
    assert found(browsing() + [record for each in asked for record in each]) == []
    assert found(browsing() + [flow for flow, _ in asked]) == []


def test_calls_through_a_proxy_belong_to_their_client_and_their_destination():
    proxy, times = "10.0.0.8", every(4 * MINUTE, jitter=0.1)
    asked = [(conn(at, server=proxy, port=3128), DOMAIN) for at in times]
    asked += [(conn(at, server=proxy, port=3128), "www.google.com") for at in every(90, jitter=1, seed=1)]
    records = [flow for flow, _ in asked] + named(calls(times + 0.1, host=proxy))
    records += [
        beside(flow, method="CONNECT", host=name, uri=f"{name}:443", trans_depth=1) for flow, name in asked
    ]
    [beacon] = findings(records)
    assert (beacon["host"], beacon["peer"], beacon["flows"]) == (HOST, DOMAIN, len(times))


def test_a_name_that_comes_late_withdraws_the_finding():
    flows = calls(every(MINUTE, hours=3))
    hunt = Hunt().add(flows)
    assert len(hunt.findings()) == 1
    assert hunt.add(lookup(0, "outlook.office365.com", [SERVER])).findings() == []


def test_look_ups_that_lead_to_no_connection_are_a_beacon():
    records = [record for at in every(MINUTE, 6) for record in lookup(at, f"a.{DOMAIN}", ["0.0.0.0"])]
    [beacon] = findings(records)
    assert (beacon["peer"], beacon["technique"]["id"]) == (DOMAIN, "T1071.004")
