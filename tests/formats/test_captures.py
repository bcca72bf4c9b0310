"""Packet captures, through NFStream."""

import gzip
import subprocess
import sys

import dpkt
import pytest

from streamids.errors import StreamidsError
from streamids.formats.files import read_files, read_messages
from streamids.formats.messages import MessageParser
from streamids.formats.settings import FormatSettings
from tests.formats import encoders, writers
from tests.formats.reading import read, read_bytes

FLOWS = writers.made_up_flows(12)
ENDS = ("time", "src_ip", "src_port", "dst_ip", "dst_port", "protocol")


def by_port(rows):
    return sorted(rows, key=lambda row: row["src_port"])


@pytest.mark.parametrize(("kind", "pack"), [(dpkt.pcap, bytes), (dpkt.pcapng, gzip.compress)])
def test_flows_have_zeeks_values(kind, pack):
    result = read_bytes(pack(encoders.capture_file(FLOWS, kind)))
    assert not result.rejects
    for row, flow in zip(by_port(result.rows), sorted(FLOWS, key=lambda flow: flow.src_port), strict=True):
        assert [row[name] for name in (*ENDS, "duration")] == [
            getattr(flow, name) for name in (*ENDS, "duration")
        ]
        header = (40 if ":" in flow.src_ip else 20) + (20 if flow.tcp else 8)
        sent, received = (4, 3) if flow.tcp else (1, 1)
        assert (row["src_packets"], row["dst_packets"], row["state"]) == (sent, received, "SF")
        assert (row["src_bytes"], row["dst_bytes"]) == (sent * header + 3, received * header + 6)


@pytest.mark.parametrize("name", ["ftp-ipv6", "pppoe", "wikipedia"])
def test_real_traces_give_the_connections_that_zeek_logged(data, name):
    def connections(suffix):
        rows = read(data / f"formats/pcap/{name}{suffix}").rows
        counts = ("src_bytes", "dst_bytes", "src_packets", "dst_packets")
        return sorted(
            [row[key] for key in ("src_ip", "dst_ip", "src_port", "protocol", *counts)] for row in rows
        )

    assert connections(".pcap") == connections(".conn.log")


def dns(number, name, *answers, code=0):
    question = [dpkt.dns.DNS.Q(name=name)]
    records = [dpkt.dns.DNS.RR(name=name, type=kind, rdata=content) for kind, content in answers]
    return bytes(dpkt.dns.DNS(id=number, qd=question)), bytes(
        dpkt.dns.DNS(id=number, op=0x8180 | code, qd=question, an=records)
    )


def test_names_from_a_file_and_after_a_replay(tmp_path):
    web = FLOWS[0]._replace(protocol="tcp", dst_port=443, duration=0)
    lookup = web._replace(protocol="udp", dst_port=53)
    frames = [
        *encoders.exchange(
            lookup, *dns(1, "Shop.example", (65, b"\0\1\0"), (1, encoders.packed("192.0.2.7")))
        ),
        *encoders.exchange(lookup, *dns(2, "gone.example", code=3)),
        *encoders.exchange(web, encoders.client_hello("shop.example")),
        *encoders.exchange(
            web._replace(dst_port=80), b"GET /a?key=s3cret HTTP/1.1\r\nHost: b.example:80\r\n\r\n"
        ),
        *encoders.exchange(web._replace(dst_port=3128), b"CONNECT c.example:443 HTTP/1.1\r\n\r\n"),
    ]
    (path := tmp_path / "names.pcap").write_bytes(encoders.capture(frames))
    (parsed,) = read_files([path], FormatSettings())
    assert sorted(
        parsed.names.select("kind", "name", "dst_port", "answers", "nonexistent", "proxied").rows()
    ) == [
        ("dns", "gone.example", 53, [], True, False),
        ("dns", "shop.example", 53, ["192.0.2.7"], False, False),
        ("http", "b.example", 80, [], False, False),
        ("http", "c.example", 3128, [], False, True),
        ("tls", "shop.example", 443, [], False, False),
    ]
    (batch,) = read_messages([path], FormatSettings())
    replayed = MessageParser(FormatSettings()).parse(batch.values)
    assert replayed.names.drop("index").equals(parsed.names.drop("index"))
    assert replayed.records[0].frame.drop("index").equals(parsed.records[0].frame.drop("index"))
    assert not any(b"s3cret" in value for value in batch.values)


def test_icmp_and_a_capture_that_begins_with_the_servers_packet():
    flow = FLOWS[0]._replace(protocol="tcp", dst_port=8443)
    unreachable = encoders.frame("10.0.0.1", "10.0.0.2", dpkt.icmp.ICMP(type=3, code=13, data=bytes(32)))
    rows = by_port(
        read_bytes(encoders.capture([*list(encoders.exchange(flow))[1:], (flow.time, unreachable)])).rows
    )
    assert [(row["src_port"], row["dst_port"]) for row in rows] == [(3, 13), (flow.src_port, 8443)]


@pytest.mark.parametrize("kind", [dpkt.pcap, dpkt.pcapng])
def test_a_cut_off_capture_gives_its_flows_and_says_so(kind):
    result = read_bytes(encoders.capture_file(FLOWS, kind)[:-5])
    assert len(result.rows) == len(FLOWS)
    assert "cut off" in result.rejects[0][1]


@pytest.mark.parametrize("piped", [True, False])
def test_standard_input(tmp_path, piped):
    (path := tmp_path / "a.pcap").write_bytes(encoders.capture_file(FLOWS[:3]))
    with path.open("rb") as file:
        given = {"input": file.read()} if piped else {"stdin": file}
        done = subprocess.run([sys.executable, "-m", "streamids", "read", "-"], capture_output=True, **given)
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 3)


def test_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "nfstream", None)
    with pytest.raises(StreamidsError, match="`pcap` extra"):
        read_bytes(encoders.capture_file(FLOWS))
