import json
import signal

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamids.cli.topic_views import VIEWS, table_line
from streamids.synthetic.scenarios import flooded
from streamids.synthetic.zeek import zeek_lines
from tests.apache_kafka.deployment import wait_for

VERDICT = {"id": "flows:0:1", "score": 0.25, "threshold": 1.0, "anomaly": False, "warming_up": False}


def test_real_output_fits_each_table(deployment):
    deployment.run("topics")
    deployment.produce("flows", [*zeek_lines(flooded(20_000)), b"not a flow"])
    deployment.run("label", f"{deployment.topic('flows')}:0:7", "attack", "--class", "scan")
    deployment.run("worker", "--until-end", "--inline-labels", "none")
    for name in VIEWS:
        heading, line = deployment.run("tail", name, "--last", 1, "--until-end").stdout.splitlines()
        print(heading, line, sep="\n")
        assert heading.startswith(VIEWS[name][0].heading)
        assert not line.startswith("{")


def test_json_lines_are_one_value_each_whatever_was_written(deployment):
    deployment.create("flows")
    deployment.produce("flows", [b'{\r\n "a": 1\n}', None, b"\xffplain\ntext", b""])
    lines = deployment.run("tail", deployment.topic("flows"), "--json", "--until-end").stdout.splitlines()
    assert list(map(json.loads, lines)) == [{"a": 1}, None, "\\xffplain\ntext", ""]


def test_it_follows_from_the_last_messages_and_ends_quietly(deployment):
    deployment.create("verdicts")
    deployment.produce("verdicts", [1, 2, 3])
    tail = deployment.start("tail", "verdicts", "--json", "--last", 2)
    wait_for(tail.log.read_text)
    deployment.produce("verdicts", [4])
    wait_for(lambda: "4" in tail.log.read_text())
    tail.send_signal(signal.SIGINT)
    assert tail.wait(30) == 0
    assert tail.log.read_text() == "2\n3\n4\n"


@pytest.mark.parametrize("name", [*VIEWS, "flows"])
@given(st.text() | st.just("\x1b[2J\x9b\u202e\n[red]"))
def test_text_from_flows_stays_text(name, text):
    fields = dict.fromkeys(("id", "sensor_id", "cause", "summary", "by", "topic"), text)
    message = VERDICT | fields | {"flow": {"src_ip": text}, "partition": 0, "offset": 0, "bytes": "Gxsb"}
    assert table_line(name, orjson.dumps(message | {"last_time": 0})).isprintable()
    assert table_line(name, text.encode()).isprintable()
