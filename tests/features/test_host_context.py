import numpy as np
import polars as pl
import pytest

from streamids.features.catalogue import CONTEXT
from streamids.synthetic import attacks
from streamids.synthetic.connections import dotted
from tests.features.made_up import NOON, ONE_WAY, UNANSWERED, features, flows

EARLIER = flows(time=NOON - 40_000, src_ip="10.9.9.9", dst_ip="10.9.9.1")


def hosts(count, first=0xC6120000):
    return dotted(first + np.arange(count))


def last(feature, *frames):
    return features(*frames)[feature][-1]


def test_counts_halve_with_each_half_life():
    derived = features(flows(time=[NOON] * 8 + [NOON + 60, NOON + 660]))
    assert derived["src_flows"][7:9].to_list() == pytest.approx([8, 5], rel=1e-4)
    assert derived["pair_flows"][-1] == pytest.approx((8 * 2**-0.1 + 1) / 2 + 1, rel=1e-4)


@pytest.mark.parametrize("peers", [hosts(10), [f"2001:db8::{number}" for number in range(10)]])
def test_a_peer_counts_once_however_often_it_is_called(peers):
    derived = features(flows(dst_ip=list(peers) * 5))
    assert derived["src_peers"][-1] == pytest.approx(10, rel=1e-4)
    assert derived["new_pair"].to_list() == [1] * 10 + [0] * 40


def test_a_port_counts_once_however_often_it_is_tried():
    assert last("pair_ports", flows(dst_port=[*range(1, 31)] * 3)) == pytest.approx(30, rel=1e-4)


def test_a_reply_from_a_one_way_sensor_belongs_to_its_client():
    replies = flows(
        src_ip="198.51.100.7", src_port=443, dst_ip="10.0.0.5", dst_port=range(50000, 50040), **ONE_WAY
    )
    row = features(flows(**ONE_WAY), replies).row(-1, named=True)
    assert (row["pair_ports"], row["pair_flows"]) == pytest.approx((1, 41), rel=1e-4)


@pytest.mark.parametrize("lateness", [30, 600, 4 * 3600])
def test_a_late_flow_counts_as_it_would_have_in_order(lateness):
    times = NOON + np.arange(0, 100, 5.0)
    late, elsewhere = flows(time=NOON - lateness), flows(time=[NOON] * 3, src_ip="10.0.0.6")
    in_order = last("pair_flows", late, elsewhere, flows(time=times))
    assert last("pair_flows", flows(time=times[:10]), late, flows(time=times[10:])) == pytest.approx(
        in_order, 1e-4
    )


@pytest.mark.parametrize("wild", [1.0, NOON - 1e7, NOON + 7200, NOON + 1e7, 1e300])
@pytest.mark.parametrize("repeats", [1, 2])
def test_a_wild_timestamp_neither_wipes_nor_freezes_the_context(wild, repeats):
    times = NOON + np.arange(300.0)
    before, after = flows(time=times[:100]), flows(time=times[100:])
    tame = features(before, after).tail(200)
    derived = features(before, flows(time=[wild] * repeats), after).tail(200)
    for name in ("src_flows", "pair_flows", "dst_flows"):
        assert derived[name].to_numpy() == pytest.approx(tame[name].to_numpy(), rel=1e-3)


@pytest.mark.parametrize("first", [NOON + 1e7, NOON + 3000, NOON + 30_000, NOON - 1e7])
@pytest.mark.parametrize("repeats", [1, 50])
def test_counting_goes_on_when_a_log_of_another_time_begins(first, repeats):
    steady = flows(time=NOON + np.arange(900.0))
    assert last("src_flows", flows(time=[first] * repeats), steady) == pytest.approx(
        last("src_flows", steady), 0.01
    )


@pytest.mark.parametrize("gap", [{"time": None}, {"time": 0.0}, {"src_ip": None}, {"dst_ip": None}])
def test_a_flow_without_time_or_address_has_no_context_and_leaves_none(gap):
    derived = features(flows(), flows(**gap), flows())
    assert all(np.isnan(derived[name][1]) for name in CONTEXT)
    assert derived[[0, 2]].equals(features(flows(), flows()))


@pytest.mark.parametrize(("forged", "least_kept"), [(0x20000000, 0.995), (0x0A800000, 0.9)])
def test_a_flood_of_forged_sources_spares_what_is_known_of_home_hosts(forged, least_kept):
    regulars = flows(src_ip=hosts(2000, first=0x0A000000))
    flood = flows(dst_ip="10.200.0.1", **UNANSWERED)[np.zeros(200_000, int)]
    flood = flood.with_columns(src_ip=hosts(flood.height, forged), time=NOON + pl.int_range(pl.len()) / 1e4)
    after = features(*[regulars] * 4, flood, regulars.with_columns(time=NOON + 20)).tail(2000)
    assert ((after["new_pair"] == 0) & (after["src_flows"] > 3)).mean() >= least_kept


def test_a_servers_rate_is_the_same_in_a_sample_of_the_traffic_and_a_flood_is_not():
    rng = np.random.default_rng(0)
    servers = dotted(0xC6120000 + rng.integers(1, 9000, 20_000) * (rng.random(20_000) > 0.2))
    traffic = flows(time=NOON + np.arange(20_000) / 10, dst_ip=servers)
    flood = attacks.flood("198.18.0.0", NOON + 2000).select(traffic.columns)

    def busiest(*frames):
        return features(*frames)["dst_flows"].tail(200).max()

    assert 0.5 < busiest(traffic.gather_every(8)) / busiest(traffic) < 1.5
    assert busiest(traffic, flood) > 20 * busiest(traffic)


def test_a_slow_scan_adds_up_and_the_hosts_other_flows_stay_clear():
    scan = flows(time=NOON + 300 * np.arange(40), dst_ip=hosts(40), **UNANSWERED)
    derived = features(scan, flows(time=NOON + 12_000))["failed_targets"]
    assert derived[-2] == pytest.approx(sum(2 ** (-step / 36) for step in range(40)), rel=1e-3)
    assert derived[-1] == 0


@pytest.mark.parametrize(
    ("probe", "counts"),
    [
        ({"protocol": "icmp", "src_port": 8, "state": "OTH", "dst_packets": 0}, True),
        ({"protocol": "icmp", "src_port": 8, "state": "OTH"}, False),
        ({"protocol": "icmp", "src_port": 3, "state": "OTH", "dst_packets": 0}, False),
        ({"src_packets": 3, "src_bytes": 164, "dst_packets": 1}, True),
        ({"src_packets": 4, "src_bytes": 700, "dst_packets": 3}, False),
    ],
)
def test_pings_without_answer_and_connections_without_data_are_probes(probe, counts):
    assert last("failed_targets", flows(dst_ip=hosts(30), **probe)) == pytest.approx(30 * counts, rel=1e-3)


def test_a_burst_of_failures_counts_unless_the_resolver_is_down():
    times = [NOON] * 50
    assert last("failed_burst", flows(time=times, **UNANSWERED)) == pytest.approx(49, rel=1e-3)
    assert last("failed_burst", flows(time=times, protocol="udp", dst_port=53, **UNANSWERED)) == 0


def test_retries_and_probes_from_the_internet_are_not_a_scan_from_inside():
    assert last("failed_targets", flows(time=NOON + 10 * np.arange(500), **UNANSWERED)) < 0.01
    assert (
        last("failed_targets", flows(src_ip="192.0.2.1", dst_ip="10.0.0.5", dst_port=range(99), **UNANSWERED))
        == 0
    )


@pytest.mark.parametrize("pause", [1800, 3 * 3600])
def test_a_sparse_stream_keeps_its_context(pause):
    derived = features(flows(time=NOON + pause * np.arange(40)))
    assert derived["regularity"][-1] > 0.75
    assert derived["src_flows"].max() == pytest.approx(1, rel=1e-4)


def calls(jitter=0.0, **columns):
    pauses = 60 * np.random.default_rng(0).uniform(1 - jitter, 1 + jitter, 60)
    return flows(time=NOON + pauses.cumsum(), **columns)


@pytest.mark.parametrize("jitter", [0, 0.2, 0.5])
def test_a_beacon_stands_out_despite_jitter(jitter):
    assert last("beacon", EARLIER, calls(jitter)) > 50


def test_calls_at_random_are_neither_regular_nor_a_beacon():
    rng = np.random.default_rng(0)
    random = flows(
        time=NOON + rng.exponential(60, 200).cumsum(), src_bytes=rng.lognormal(7, 1, 200).astype(int)
    )
    derived = features(EARLIER, random).tail(100)
    assert derived["regularity"].mean() < 0.3 < 0.9 < last("regularity", calls())
    assert derived["beacon"].max() < 5


def test_old_popular_internal_and_housekeeping_pollers_are_not_beacons():
    assert last("beacon", calls()) == 0
    everyone = pl.concat(calls(src_ip=host) for host in hosts(30, first=0x0A010000)).sort("time")
    assert last("beacon", EARLIER, everyone) < 0.1
    assert last("beacon", EARLIER, calls(dst_ip="10.0.0.1")) == 0
    assert last("beacon", EARLIER, calls(protocol="udp", dst_port=123)) == 0
    assert last("beacon", EARLIER, calls(tcp_flags=24)) == 0


def test_an_upload_adds_up_over_its_parts_unless_others_send_as_much():
    parts = flows(src_bytes=[5_004_000] * 100)
    assert last("upload", parts) == pytest.approx(5e8, rel=1e-3)
    assert last("upload", flows(src_ip="10.0.0.6", src_bytes=10**9), parts) == 0
    assert last("upload", parts, flows()) == 0
