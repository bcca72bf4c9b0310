"""Names and open connections: read from every form, and the same after a replay."""

import lzma

import orjson
import polars as pl
import pytest

from streamids.formats.files import read_files, read_messages
from streamids.formats.messages import MessageParser
from streamids.formats.records import FLOW_COLUMNS, NAME_COLUMNS
from streamids.formats.sensors import zeek
from streamids.formats.settings import FormatSettings

ENDS = {
    "ts": 1700000000.5,
    "uid": "Cq1",
    "id.orig_h": "10.0.0.5",
    "id.orig_p": 40000,
    "id.resp_h": "10.0.0.1",
}
DNS = ENDS | {
    "id.resp_p": 53,
    "trans_id": 1,
    "query": "WWW.Example.org.",
    "rcode": 0,
    "rcode_name": "NOERROR",
}
DNS |= {"answers": ["cdn.example.net", "192.0.2.7", "2001:DB8:0::1", "TXT 3 a:b"]}
SSL = ENDS | {"id.resp_p": 443, "version": "TLSv13", "server_name": "Mail.example.org"}
HTTP = ENDS | {"id.resp_p": 80, "trans_depth": 1, "method": "GET", "host": "example.org:8080", "uri": "/a"}
CONN = dict(zeek.SENSOR.example)
EVE = {"timestamp": "2023-11-14T22:13:20.500000+0000", "flow_id": 1, "proto": "UDP"}
EVE |= {"src_ip": "10.0.0.5", "src_port": 40000, "dest_ip": "10.0.0.1", "dest_port": 53}
BACK = {"src_ip": "10.0.0.1", "src_port": 53, "dest_ip": "10.0.0.5", "dest_port": 40000}
ANSWERS = [{"rrtype": "CNAME", "rdata": "b.example"}, {"rrtype": "A", "rdata": "192.0.2.7"}]


def name(kind, text, port, **more):
    plain = {"proxied": False, "nonexistent": False, "reply": False, "answers": []}
    ends = {"src_ip": "10.0.0.5", "src_port": 40000, "dst_ip": "10.0.0.1", "dst_port": port}
    return {"kind": kind, "time": 1700000000.5, "name": text} | ends | plain | more


def eve(kind, ends=None, **fields):
    return EVE | (ends or {}) | {"event_type": kind, kind: fields}


ZEEK = [
    (DNS, name("dns", "www.example.org", 53, answers=["192.0.2.7", "2001:db8::1"])),
    (DNS | {"rcode": 3, "answers": []}, name("dns", "www.example.org", 53, nonexistent=True)),
    (SSL, name("tls", "mail.example.org", 443)),
    (HTTP, name("http", "example.org", 80)),
    (HTTP | {"host": "[2001:db8::1]:80"}, name("http", "2001:db8::1", 80)),
    (HTTP | {"method": "CONNECT", "uri": "c2.example:443"}, name("http", "c2.example", 80, proxied=True)),
    (HTTP | {"uri": "http://me@c2.example:81/a?b"}, name("http", "c2.example", 80, proxied=True)),
]  # fmt: skip
ANSWERED = name("dns", "a.example", 53, reply=True, answers=["192.0.2.7"])
SURICATA = [
    (eve("dns", type="query", rrname="a.example"), name("dns", "a.example", 53)),
    (eve("dns", type="answer", rrname="a.example", rcode="NOERROR", answers=ANSWERS), ANSWERED),
    (eve("dns", type="answer", rrname="a.example", grouped={"A": ["192.0.2.7"]}), ANSWERED),
    (eve("dns", version=3, type="request", queries=[{"rrname": "a.example"}]), name("dns", "a.example", 53)),
    (eve("dns", BACK, type="response", queries=[{"rrname": "a.example"}], answers=ANSWERS), ANSWERED),
    (
        eve("dns", BACK, type="response", queries=[{"rrname": "a.example"}], rcode="NXDOMAIN"),
        name("dns", "a.example", 53, reply=True, nonexistent=True),
    ),
    (eve("tls", sni="A.example"), name("tls", "a.example", 53)),
    (eve("quic", sni="a.example", extensions=[{"type": 0, "values": ["a"]}]), name("tls", "a.example", 53)),
    (eve("http", hostname="a.example", url="/", http_method="GET"), name("http", "a.example", 53)),
    (eve("http", url="a.example:443", http_method="CONNECT"), name("http", "a.example", 53, proxied=True)),
]
WRAPPERS = {
    "plain": lambda log, record: record,
    "tagged": lambda log, record: {log: record},
    "_path": lambda log, record: {"_path": log} | record,
    "@stream": lambda log, record: {"@stream": log} | {key.replace(".", "_"): record[key] for key in record},
    "filebeat": lambda log, record: {
        "message": orjson.dumps(record).decode(),
        "log": {"file": {"path": f"/opt/zeek/logs/current/{log}.log"}},
    },
    "vector": lambda log, record: {"message": orjson.dumps(record).decode(), "file": f"/logs/{log}.log"},
}


def rows(batches, part):
    frames = [frame for parsed in batches if (frame := getattr(parsed, part)) is not None]
    return pl.concat(frames).drop("index").to_dicts() if frames else []


def twice(records):
    """The second batch meets the decoders that were compiled from the first."""
    parser, values = MessageParser(FormatSettings()), list(map(orjson.dumps, records))
    return parser.parse(values), parser.parse(values)


def replayed(path):
    parser = MessageParser(FormatSettings())
    return [parser.parse(batch.values) for batch in read_messages([path], FormatSettings())]


def tsv(log, records):
    def cell(value):
        return (",".join(value) or "-") if isinstance(value, list) else str(value)

    lines = ["#separator \\x09", f"#path\t{log}", "\t".join(["#fields", *records[0]])]
    return "\n".join([*lines, *("\t".join(map(cell, record.values())) for record in records), "#close\tx\n"])


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_names_are_read_from_messages_and_skipped(wrapper):
    cases = ZEEK + SURICATA
    for parsed in twice([WRAPPERS[wrapper]("log", record) for record, _ in cases]):
        assert rows([parsed], "names") == [expected for _, expected in cases]
        assert parsed.names.schema == NAME_COLUMNS
        assert parsed.names["index"].to_list() == list(range(len(cases)))
        assert (parsed.records, parsed.rejects, parsed.skipped) == ([], [], len(cases))


def test_default_tsv_lines_need_no_header():
    start = "1700000000.5 Cq1 10.0.0.5 40000 10.0.0.1"
    lines = [
        f"{start} 53 udp 7 0.1 a.example 1 C_INTERNET 1 A 0 NOERROR F F T T 0 b.example,192.0.2.7 6.0,6.0 F",
        f"{start} 443 TLSv13 AES x25519 a.example F - - T CsiI - - -",
        f"{start} 80 1 GET a.example / - 1.1 curl - 0 5 200 OK" + " -" * 12,
    ]
    parser, values = MessageParser(FormatSettings()), [line.replace(" ", "\t").encode() for line in lines]
    expected = [name("dns", "a.example", 53, answers=["192.0.2.7"])]
    expected += [name("tls", "a.example", 443), name("http", "a.example", 80)]
    assert rows([parser.parse(values), parser.parse(values)], "names") == expected * 2


def test_a_malformed_or_nameless_record_is_only_skipped():
    bad = [
        DNS | {"ts": "soon"},
        DNS | {"id.orig_h": ["x"]},
        DNS | {"query": {"a": 1}},
        SSL | {"server_name": "-"},
    ]
    bad += [
        HTTP | {"id.resp_p": -4},
        eve("tls", sni=[1]),
        eve("dns", queries=[[]]),
        eve("tls", sni="a" * 2000),
    ]
    bad += [eve("alert", signature="x") | {"tls": {"sni": "a.example"}}]
    for parsed in twice(bad):
        assert (parsed.names, parsed.rejects, parsed.skipped) == (None, [], len(bad))


def test_a_flow_that_carries_a_name_is_still_a_flow():
    flow = eve("flow", start="2023-11-14T22:13:20+0000") | {"tls": {"sni": "a.example"}}
    for parsed in twice([flow, CONN | {"server_name": "a.example"}]):
        assert (parsed.records[0].frame.height, parsed.names) == (2, None)


def test_a_folder_gives_each_periods_names_before_its_flows_and_replays_alike(tmp_path):
    for hour in ("00", "01"):
        logs = {"conn": [CONN], "dns": [DNS], "http": [HTTP], "ssl": [SSL], "open_conn": [CONN]}
        for log, records in logs.items():
            text = tsv(log, records) + "short\trow\n" * (log != "conn")
            (tmp_path / f"SITE_{log}.{hour}:00:00.log.xz").write_bytes(lzma.compress(text.encode()))
    batches = list(read_files([tmp_path], FormatSettings()))
    assert pl.concat(p.names for p in batches if p.names is not None)["index"].to_list() == [0, 0, 0, 1, 1, 1]
    assert not any(parsed.rejects for parsed in batches)
    for read in (batches, replayed(tmp_path)):
        assert rows(read, "names") == [ZEEK[0][1], ZEEK[3][1], ZEEK[2][1]] * 2
        assert len(rows(read, "open_connections")) == 2
        assert sum(found.frame.height for parsed in read for found in parsed.records) == 2


@pytest.mark.parametrize("log", ["open_conn", "conn_long"])
@pytest.mark.parametrize("wrapper", list(WRAPPERS)[1:])
def test_an_interim_message_is_no_new_connection(log, wrapper):
    wrap = WRAPPERS[wrapper]
    records = [wrap(log, CONN | {"orig_ip_bytes": 3000}), wrap("conn", CONN), wrap(log, CONN | {"ts": "x"})]
    for parsed in twice(records):
        assert parsed.records[0].frame["index"].to_list() == [1]
        assert parsed.open_connections.columns == ["index", *FLOW_COLUMNS]
        assert parsed.open_connections["src_bytes"].to_list() == [3000]
        assert (parsed.rejects, parsed.skipped) == ([], 2)


@pytest.mark.parametrize(
    ("file", "content", "flows", "interim"),
    [
        ("open_conn.log", orjson.dumps(CONN).decode(), 0, 1),
        ("json_streaming_conn_long.2.log", orjson.dumps(CONN, option=orjson.OPT_INDENT_2).decode(), 0, 1),
        ("open_connections_to_check.log", orjson.dumps(CONN).decode(), 1, 0),
        ("renamed.log", tsv("conn_long", [CONN]), 0, 1),
        ("joined.log", tsv("conn", [CONN]) + tsv("conn_long", [CONN] * 3) + tsv("conn", [CONN]), 2, 3),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_interim_file_is_known_by_its_name_or_its_path_line(tmp_path, file, content, flows, interim):
    (path := tmp_path / file).write_text(content)
    for batches in (list(read_files([path], FormatSettings())), replayed(path)):
        assert sum(found.frame.height for parsed in batches for found in parsed.records) == flows
        assert len(rows(batches, "open_connections")) == interim
