"""A record inside a wrapper is a flow. What is neither a flow nor plainly a table is an error."""

import json

import orjson
import pytest

from streamids.errors import StreamidsError
from streamids.formats.messages import MessageParser
from streamids.formats.sensors import zeek
from streamids.formats.settings import FormatSettings
from tests.formats import writers
from tests.formats.reading import parse, read, read_bytes

FLOWS = writers.made_up_flows(5)
LINES = {
    form: [line for line in writers.written(form, FLOWS).splitlines() if line[:1] not in b"#v"]
    for form in ("zeek-json", "suricata-flow", "aws-vpc", "zeek-tsv")
}
LINES["spaced"] = [json.dumps(json.loads(line)).encode() for line in LINES["suricata-flow"]]
WRAPPERS = {
    "BSD syslog": lambda line: b"<13>Jan  4 09:00:00 gate ids[77]: " + line,
    "syslog file": lambda line: b"Jan 14 09:00:00 gate ids: " + line.replace(b"\t", b"#011"),
    "RFC 5424": lambda line: b'<13>1 2024-01-04T09:00:00Z gate ids 77 - [origin ip="10.0.0.1"] ' + line,
    "Logstash": lambda line: b"2024-01-04T09:00:00.000Z {name=gate} " + line,
    "Logstash with a host object": lambda line: b'2024-01-04T09:00:00.000Z {"name":"gate"} ' + line,
    "escaped line break": lambda line: b"Jan 14 09:00:00 gate ids: " + line + b"#012",
    "container": lambda line: b"2024-01-04T09:00:00.123456789Z stdout F " + line,
    "quoted": lambda line: orjson.dumps(line.decode()),
    "quoted twice": lambda line: orjson.dumps(orjson.dumps(line.decode()).decode()),
    "shipped syslog": lambda line: orjson.dumps(
        {"message": f"<13>Jan  4 09:00:00 gate ids: {line.decode()}"}
    ),
}


@pytest.mark.parametrize("form", LINES)
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapped_record_is_the_same_flow(form, wrapper):
    expected, wrapped = parse(LINES[form]).values(), list(map(WRAPPERS[wrapper], LINES[form]))
    assert len(expected) == 5
    assert read_bytes(b"\n".join(wrapped)).values() == expected
    assert parse(wrapped, batch=2).values() == expected


def test_other_programs_lines_in_a_syslog_file_cost_only_themselves():
    others = [b"Jan  4 08:00:00 gate cron[1]: one job, as planned"] * 1500
    result = read_bytes(b"\n".join(others + list(map(WRAPPERS["syslog file"], LINES["zeek-json"]))))
    assert (len(result.rows), len(result.rejects)) == (5, 1500)


def test_a_cut_first_line_costs_only_itself():
    lines = list(map(WRAPPERS["BSD syslog"], LINES["zeek-json"]))
    result = read_bytes(b"\n".join([b'5,"ts":1', *lines]))
    assert (len(result.rows), len(result.rejects)) == (5, 1)


def test_fluent_bits_tagged_pairs_are_flows():
    lines = [b"zeek.conn: [1700000000.25, " + line + b"]" for line in LINES["zeek-json"]]
    assert read_bytes(b"\n".join(lines)).values() == parse(LINES["zeek-json"]).values()


def test_a_prefix_or_a_topic_may_name_an_interim_log():
    line, parser = LINES["zeek-json"][0], MessageParser(FormatSettings())
    for _ in range(2):
        tagged = parser.parse([b"<13>Jan  4 09:00:00 gate zeek_open_conn[7]: " + line])
        for parsed in (tagged, parser.parse([line], "zeek.conn_long")):
            assert (parsed.records, parsed.open_connections.height) == ([], 1)


def test_the_original_is_preferred_to_a_shippers_rendering_of_it():
    conn = dict(zeek.SENSOR.example)
    shipped = {
        "source": {"ip": "10.1.2.3"},
        "destination": {"ip": "192.0.2.80"},
        "network": {"transport": "tcp"},
    }
    onion = shipped | {"event": {"dataset": "zeek.conn"}, "message": orjson.dumps(conn).decode()}
    assert parse([onion, onion], batch=1).values() == parse([conn, conn]).values()
    firewall = shipped | {"source": {"ip": "10.1.2.3", "packets": 4}, "message": '{"vendor": "other"}'}
    assert parse([firewall]).column("src_packets") == [4]


NEITHER = {
    "syslog": "Jan  4 09:00:00 gate sshd[1]: Accepted key for a, port 22\n" * 9,
    "keys and values": "src=10.0.0.1,dst=10.0.0.2,sent=5\n" * 9,
    "CEF": "CEF:0|Maker|Wall|one|deny|Blocked|Low|src=10.0.0.1 dst=10.0.0.2\n" * 9,
    "prose": "Dear all, the logs follow\nThey cover 3 days\nAs ever, with thanks\nThe night shift\n",
    "YAML": "name: a\nport: 80\nsize: 4\nkind: b\n",
    "Markdown": "# Title\n\nSome text, here.\n\n- item 1\n- item 2\n",
    "HTML": "<html lang=en>\n<p>Error 404\n</p> </html>\n",
    "source code": "import os, sys\n\ndef main(a, b):\n    return max(a, 2)\n",
    "JSON in a column": 'when,message\n1,"{""ts"":1,""uid"":""C1""}"\n',
    "a greeting": '{"hello":"world"}\n',
    "a configuration": '{\n  "name": "x",\n  "port": 80,\n  "paths": {"a": "b"}\n}\n',
    "a search result": '{"took":3,"hits":{"hits":[{"_source":{"ts":1}}]}}\n',
    "a shipped unknown log": '{"@timestamp":"2024-01-04T09:00:00Z","offset":7,"message":"deny tcp"}\n' * 9,
    "unknown JSON in syslog": '<13>Jan  4 09:00:00 web app: {"took":3,"user":"a"}\n' * 9,
}


@pytest.mark.parametrize("content", NEITHER.values(), ids=NEITHER)
def test_what_is_not_plainly_a_table_is_an_error(content):
    with pytest.raises(StreamidsError, match=r"neither a known format nor|have no header"):
        read_bytes(content)


@pytest.mark.parametrize(
    "content",
    [
        "colour,shape\nred,round\nblue,square\n",
        "colour, shape\nred, round\nblue, square\n",
        "load <= 5,size [kB]\n1,2\n3,4\n",
        "size note\n1 a\n2 b\n",
        '{"colour":"red","shape":"round"}\n{"colour":"blue","shape":"square"}\n',
        '{"size":1,"message":"ok"}\n{"size":2,"message":"late"}\n',
        "ts,stream,size\n1,2,3\n4,5,6\n",
    ],
)
def test_a_plain_table_needs_no_option(content):
    assert len(read_bytes(content).rows) == 2


def test_the_user_may_insist_on_a_table():
    assert len(read_bytes(NEITHER["a shipped unknown log"], format="table").rows) == 9


def test_a_folder_with_nothing_known_in_it_is_an_error(tmp_path):
    (tmp_path / "messages").write_text(NEITHER["syslog"])
    with pytest.raises(StreamidsError, match="none of these files"):
        read(tmp_path)
