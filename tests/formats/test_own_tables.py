"""Tables and JSON records that no sensor wrote."""

import io
from datetime import datetime

import orjson
import polars as pl
import pytest

from streamids.errors import StreamidsError
from streamids.formats.files import read_files
from streamids.formats.messages import MessageParser
from streamids.formats.printing import json_lines
from streamids.formats.settings import FormatSettings
from tests.formats import writers
from tests.formats.reading import parse, read_bytes

FLOWS = writers.made_up_flows(30)
RECORDS = [writers.own_table(flow) for flow in FLOWS]
BOOKKEEPING = {"index", "label", "attack_class", "sensor_id", "layout"}
MAPPED = {"time": "when", "src_ip": "from", "dst_ip": "to", "src_bytes": "size"}


def features(result):
    return result.rows[0].keys() - BOOKKEEPING


def test_addresses_times_identifiers_and_labels_are_never_features():
    result = read_bytes(
        "id,peer,destIP,seen,time_start,size,idle_time,kind,attack_cat,Label\n"
        "1,10.0.0.1,786,2024-01-04 09:00:00,1608509118452624,5,0.5,web,Exploits,1\n"
        "2,fe80::1,786,2024-01-04 09:00:01,1608509118452625,Infinity,0.25,dns,Normal,0\n"
    )
    assert features(result) == {"size", "idle_time", "kind"}
    assert result.column("size") == [5, None]
    assert (result.column("label"), result.column("attack_class")) == ([1, 0], ["Exploits", None])
    assert "numbers: size, idle_time; categories: kind" in result.notes[0]
    assert "peer (an address)" in result.notes[0]


def test_the_user_names_the_label_and_the_columns_to_leave_out():
    content = "a,b,c,verdict\n1,2,3,fine\n4,5,6,scan\n7,8,9,unknown\n"
    result = read_bytes(
        content, label_column="Verdict", ignore=("b",), categorical=("c",), benign_labels=("Fine",)
    )
    assert features(result) == {"a", "c"}
    assert (result.column("label"), result.column("c")) == ([0, 1, -1], ["3", "6", "9"])


@pytest.mark.parametrize(
    "setting", [{"label_column": "lable"}, {"ignore": ("z",)}, {"columns": {"src_ip": "z"}}]
)
@pytest.mark.parametrize("content", ["a,b\n1,2\n", '{"a":1,"b":2}\n'])
def test_a_misspelt_column_is_an_error(setting, content):
    with pytest.raises(StreamidsError, match="the columns are a, b"):
        read_bytes(content, **setting)


def test_ignoring_a_datasets_column_leaves_it_unknown():
    result = read_bytes(writers.written("kdd-csv", FLOWS), ignore=("service", "label"))
    assert (set(result.column("service")), set(result.column("label"))) == ({None}, {-1})


def test_csv_json_parquet_and_a_topic_agree():
    frame = pl.DataFrame(RECORDS).with_columns(timestamp=datetime(2024, 1, 4))
    frame.write_parquet(parquet := io.BytesIO())
    expected = read_bytes(writers.table(RECORDS))
    assert features(expected) == {"port", "kind", "sent", "ratio"}
    assert read_bytes(writers.json_lines(RECORDS)) == expected
    assert read_bytes(parquet.getvalue()) == expected
    assert parse(RECORDS, batch=7, format="table") == expected


def test_a_sensors_columns_in_parquet():
    records = [writers.aws(flow) for flow in FLOWS]
    pl.DataFrame(records).write_parquet(parquet := io.BytesIO())
    assert read_bytes(parquet.getvalue()).rows == parse(records).rows


def test_a_topic_is_a_table_only_on_request():
    assert len(parse(RECORDS).rejects) == len(RECORDS)


def test_a_topics_table_keeps_its_columns_across_a_restart():
    before, after = (MessageParser(FormatSettings(format="table")) for _ in range(2))
    first = parse([{"a": 1, "b": 2, "c": "x"}], parser=before)
    after.restore(orjson.loads(orjson.dumps(before.dump())))
    later = parse([{"c": "y", "a": 3, "new": 4}], parser=after)
    assert later.rows == [first.rows[0] | {"a": 3, "b": None, "c": "y"}]


def test_a_topic_has_a_bounded_number_of_tables():
    rows = [{f"column{serial}": 1} for serial in range(6) for _ in range(1000 if serial < 4 else 1)]
    result = parse(rows, format="table")
    assert (len(set(result.column("layout"))), len(result.rejects)) == (4, 2)


REAL = {"bytes": 10, "packets": 2, "kind": "web"}
STRAYS = {
    "words": lambda serial: {f"hello{serial}": "world"},
    "numbers": lambda serial: {f"test{serial}": 1},
    "wide": lambda serial: {f"key{serial}-{column}": 1 for column in range(9)},
    "a real column": lambda serial: {"bytes": serial},
}


@pytest.mark.parametrize("stray", STRAYS.values(), ids=STRAYS)
@pytest.mark.parametrize("batch", [1, 7, 1000])
def test_stray_messages_cost_no_real_row(stray, batch):
    messages = [*map(stray, range(4)), REAL, REAL, *map(stray, range(4, 30)), REAL]
    result = parse(messages, batch=batch, format="table")
    real = [row for row in result.rows if messages[row["index"]] is REAL]
    assert [(row["layout"], row["packets"]) for row in real] == [(real[0]["layout"], 2)] * 3


def test_a_stream_that_strays_had_blocked_recovers():
    parser = MessageParser(FormatSettings(format="table"))
    parser.restore({"memory": {}, "tables": [[[f"hello{serial}", "category"]] for serial in range(4)]})
    assert parse([REAL], parser=parser).column("packets") == [2]


def test_a_flood_of_strays_brings_in_few_tables():
    result = parse([{f"key{serial}": 1} for serial in range(1000)] + [REAL] * 200, format="table")
    assert len(set(result.column("layout"))) < 100
    assert result.rows[-1]["packets"] == 2


def test_columns_mapped_to_flow_fields():
    content = "when,from,to,size,time\n2024-01-04 09:00:00,10.0.0.1,10.0.0.2,99,late\n"
    (row,) = read_bytes(content, columns=MAPPED).rows
    assert (row["layout"], row["time"], row["dst_ip"], row["src_bytes"]) == (
        "flow",
        1704358800,
        "10.0.0.2",
        99,
    )
    with pytest.raises(StreamidsError, match="'source' is not a flow field"):
        read_bytes(content, columns={"source": "from"})


def dated(*dates):
    return "when,from,to,size\n" + "".join(f"{date} 00:00:00,10.0.0.1,10.0.0.2,1\n" for date in dates)


def test_an_ambiguous_date_is_named_and_never_guessed():
    with pytest.raises(StreamidsError, match=r"04/01/2018.*ambiguous.*--date-order"):
        read_bytes(dated("04/01/2018"), columns=MAPPED)
    message = {"when": "04/01/2018", "from": "10.0.0.1", "to": "10.0.0.2"}
    assert "ambiguous" in parse([message], columns=MAPPED).rejects[0][1]


@pytest.mark.parametrize(
    ("dates", "order", "first"),
    [
        (["04/01/2018"], "day-first", 1515024000),
        (["04/01/2018"], "month-first", 1522540800),
        (["04/01/2018", "13/01/2018"], None, 1515024000),
        (["4.1.18", "4.13.18"], None, 1522540800),
    ],
)
def test_the_setting_or_another_date_settles_the_order(dates, order, first):
    assert read_bytes(dated(*dates), columns=MAPPED, date_order=order).column("time")[0] == first


@pytest.mark.parametrize(
    ("cells", "mark", "values"),
    [
        (["1,234", "0,5"], None, [1.234, 0.5]),
        (["1,234", "0.5"], None, [1234, 0.5]),
        (["1.234", "1.234,5"], None, [1234, 1234.5]),
        (["1 234", "1 234 567"], None, [1234, 1234567]),
        (["1,234"], "comma", [1.234]),
        (["1,234"], "point", [1234]),
        (["7"] * 1500 + ["0,5"], None, [7] * 1500 + [0.5]),
    ],
)
def test_decimal_marks(cells, mark, values):
    content = "size;other\n" + "".join(f"{cell};1\n" for cell in cells)
    assert read_bytes(content, decimal_mark=mark).column("size") == values


@pytest.mark.parametrize("cell", ["1,234", "1.234"])
def test_an_ambiguous_number_is_named_and_never_guessed(cell):
    with pytest.raises(StreamidsError, match="--decimal-mark"):
        read_bytes(f"size;other\n{cell};1\n")


def test_a_last_row_of_totals_is_skipped():
    result = read_bytes("kind,size\nweb,1\ndns,2\nTotal,3\n")
    assert (result.column("size"), result.skipped) == ([1, 2], 1)


@pytest.mark.parametrize(
    "form", ["zeek-json", "suricata-flow", "kdd-csv", "unsw", "cicflowmeter-features", "table-csv"]
)
def test_what_read_prints_reads_back_the_same(form, tmp_path):
    (path := tmp_path / "flows").write_bytes(writers.written(form, FLOWS))
    printed = b"".join(json_lines(parsed.records) for parsed in read_files([path], FormatSettings()))
    assert read_bytes(printed) == read_bytes(path.read_bytes())


def test_printing_keeps_input_order_and_escapes_terminal_controls():
    conn = writers.zeek_json(FLOWS[0]) | {"service": "a\x1b[2J\x9b"}
    messages = [orjson.dumps(record) for record in (conn, writers.kdd_row(FLOWS[1]), conn)]
    printed = json_lines(MessageParser(FormatSettings()).parse(messages).records)
    assert [orjson.loads(line)["label"] for line in printed.splitlines()] == [None, "attack", None]
    assert printed.decode().replace("\n", "").isprintable()
