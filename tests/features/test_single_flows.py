import math

import pytest

from streamids.features.catalogue import CONTEXT, NUMERIC, OWN
from streamids.features.flow import FlowFeatures, describe, stateless
from streamids.features.settings import FeatureSettings
from tests.features.made_up import ONE_WAY, UNANSWERED, features, flows


def test_sizes_and_ratios():
    row = features(flows(duration=2.5)).row(0, named=True)
    assert [row[name] for name in OWN] == pytest.approx([2.5, 1000, 4000, 10, 8, 100, 500, 0.2], rel=1e-3)


def test_what_a_sensor_does_not_give_is_not_known():
    row = features(flows(**ONE_WAY)).row(0, named=True)
    unknown = {name for name in NUMERIC if math.isnan(row[name])}
    assert unknown == {"dst_bytes", "dst_packets", "dst_packet_size", "sent_share"}


@pytest.mark.parametrize(
    ("columns", "feature", "expected"),
    [
        ({}, "direction", "outbound"),
        ({"src_ip": "198.51.100.7", "dst_ip": "172.31.0.1"}, "direction", "inbound"),
        ({"src_ip": "172.32.0.1"}, "direction", "external"),
        ({"src_ip": "192.0.2.1", "src_local": True}, "direction", "outbound"),
        ({"src_local": False}, "direction", "outbound"),
        ({"src_ip": "fd00::1", "dst_ip": "2001:db8::1"}, "direction", "outbound"),
        ({"src_ip": "fe80::1", "dst_ip": "ff02::fb"}, "direction", "internal"),
        ({"src_ip": "0.0.0.0", "dst_ip": "255.255.255.255"}, "direction", "internal"),
        ({"dst_ip": None}, "direction", None),
        ({"dst_port": 3389}, "port_class", "remote access"),
        ({"dst_port": 65535}, "port_class", "dynamic"),
        ({"dst_port": None}, "port_class", "none"),
        ({"protocol": "icmp", "dst_port": 0}, "port_class", "none"),
        ({"src_port": 443, "dst_port": 50000, **ONE_WAY}, "port_class", "https"),
        ({"src_port": 53, "dst_port": 50000, "tcp_flags": 2, **ONE_WAY}, "port_class", "dynamic"),
        ({"protocol": "gre"}, "protocol", "other"),
        ({"service": "quic,ssl"}, "service", "tls"),
        ({"service": "irc"}, "service", "other"),
        ({}, "service", "unknown"),
        ({"state": "OTH"}, "state", "partial"),
        ({"state": None}, "state", "unknown"),
        ({"tcp_flags": 2}, "tcp_flags", "no ACK"),
        ({"tcp_flags": 0xDB}, "tcp_flags", "established"),
    ],
)
def test_classes(columns, feature, expected):
    assert features(flows(**columns))[feature].item() == expected


def test_home_networks_replace_private_ranges_and_the_sensors_marks():
    frame = flows(src_ip=["192.0.2.1", "10.0.0.5", "2001:db8::1"], src_local=True)
    derived = features(frame, home_networks=("192.0.2.0/24", "2001:db8::/32"))
    assert derived["direction"].to_list() == ["outbound", "external", "outbound"]


@pytest.mark.parametrize(
    ("columns", "failed"),
    [
        (UNANSWERED, True),
        ({"state": "REJ"}, True),
        ({"state": None, "dst_packets": 0}, True),
        ({"tcp_flags": 2, **ONE_WAY}, True),
        ({"tcp_flags": 27, **ONE_WAY}, False),
        (ONE_WAY, False),
        ({"state": "SH", "tcp_flags": 19}, False),
        ({**UNANSWERED, "protocol": "udp", "dst_ip": "239.255.255.250"}, False),
        ({**UNANSWERED, "protocol": "udp", "dst_ip": "10.0.0.255"}, False),
    ],
)
def test_a_flow_fails_only_if_an_answer_was_due(columns, failed):
    assert (features(flows(**columns))["src_failure_rate"].item() > 0) == failed


def test_addresses_are_not_features():
    names = [*NUMERIC, *dict(FlowFeatures.categorical)]
    elsewhere = flows(src_ip="fd00::9", dst_ip="2001:db8::1")
    assert features(flows())[names].equals(features(elsewhere)[names])


def test_stateless_features_lack_only_the_context():
    frame = flows(dst_port=[443, 22, 53])
    alone, in_stream = stateless(frame, FeatureSettings()), FlowFeatures(FeatureSettings()).derive(frame)
    assert alone.drop(list(CONTEXT)).equals(in_stream.drop(list(CONTEXT)))
    assert all(alone[name].is_nan().all() for name in CONTEXT)


def test_descriptions_undo_the_scale():
    row = FlowFeatures(FeatureSettings()).derive(flows(src_bytes=300_004_000)).row(0, named=True)
    assert describe("dst_bytes", row["dst_bytes"]) == ("bytes received", 4000)
    assert describe("upload", row["upload"])[1] == pytest.approx(3e8, rel=1e-4)
    assert describe("port_class", "https") == ("kind of port", "https")
    assert describe("duration", None)[1] is None
    assert describe("duration", -0.4)[1] == 0
    assert describe("sent_share", 1.3)[1] == 1
    assert math.isfinite(describe("duration", 1e15)[1])
