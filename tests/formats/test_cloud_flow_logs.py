"""Azure's and Google Cloud's flow logs."""

import orjson
import pytest

from streamids.formats.sensors import gcp_vpc
from tests.formats import encoders, writers
from tests.formats.reading import parse, read_bytes

FLOWS = writers.made_up_flows(40)
TUPLES = [text for flow in FLOWS for text in encoders.azure_tuples(flow)]
AZURE_FILES = {
    "blob": encoders.azure_file(FLOWS, 7),
    "pretty": encoders.azure_file(FLOWS, 7, indent=2),
    "blobs joined": encoders.azure_file(FLOWS[:9]) + b"\n" + encoders.azure_file(FLOWS[9:]),
    "records as lines": writers.json_lines(
        [encoders.azure_record(TUPLES[:20]), encoders.azure_record(TUPLES[20:])]
    ),
    "sorted keys": orjson.dumps({"records": [encoders.azure_record(TUPLES)]}, option=orjson.OPT_SORT_KEYS),
}


def flows_in(result):
    return [{name: row[name] for name in writers.normalised(FLOWS[0])} for row in result.rows]


def tuples(*texts):
    return parse([encoders.azure_record(list(texts))])


@pytest.mark.parametrize("form", AZURE_FILES)
def test_azure_gives_one_flow_for_a_beginning_and_its_end(form):
    for result in (read_bytes(AZURE_FILES[form]), parse([AZURE_FILES[form]])):
        assert flows_in(result) == list(map(writers.normalised, FLOWS))
        assert (result.skipped, result.rejects) == (len(FLOWS), [])


def test_an_azure_blob_may_be_larger_than_any_message():
    content = encoders.azure_file(FLOWS * 150)
    assert len(content) > 1 << 19
    assert len(read_bytes(content[:-2] + b"," + content[12:]).rows) == 2 * 150 * len(FLOWS)


def test_a_damaged_azure_record_costs_that_record():
    result = read_bytes(encoders.azure_file(FLOWS, 10).replace(TUPLES[25].encode(), b'"')[:-9])
    assert flows_in(result) == list(map(writers.normalised, FLOWS[:10] + FLOWS[20:30]))
    assert len(result.rejects) == 2


def test_a_long_azure_flow_comes_in_slices():
    ends = "10.0.0.1,10.0.0.2,4000,22,6,O"
    result = tuples(f"1700000300000,{ends},C,NX,5,500,4,400", f"1700000320000,{ends},E,NX,2,80,1,40")
    assert [(row["time"], row["duration"], row["src_bytes"]) for row in result.rows] == [
        (1700000300, None, 500),
        (1700000300, 20, 80),
    ]


@pytest.mark.parametrize("ending", ["6,I,D,NX,0,0,0,0", "T,I,D,B,,,,", "T,I,D"])
def test_azure_denials_of_each_version(ending):
    (row,) = tuples(f"1700000000,192.0.2.9,10.0.0.2,4000,22,{ending}").rows
    assert (row["protocol"], row["state"], row["src_bytes"], row["dst_packets"]) == ("tcp", "REJ", None, None)


@pytest.mark.parametrize("bad", ["", "1,2,3", None, 7, TUPLES[1] + ",9", TUPLES[1].replace(",E,", ",Q,")])
def test_a_bad_azure_tuple_costs_that_tuple(bad):
    result = tuples(TUPLES[1], bad, TUPLES[3])
    assert (len(result.rows), len(result.rejects)) == (2, 1)


def test_an_azure_tuple_may_come_alone():
    assert parse([TUPLES[1].encode()] * 2, batch=1).values() == tuples(TUPLES[1]).values() * 2


def test_google_drops_and_its_firewall_log():
    connection = gcp_vpc.SENSOR.example["jsonPayload"]["connection"]
    dropped = {"drop_reason": "FIREWALL_DENY", "bytes_dropped": "0", "packets_dropped": "2"}
    entry = {"connection": connection, "start_time": "2023-11-14T22:13:20Z", **dropped}
    (row,) = parse([{"jsonPayload": entry}]).rows
    assert (row["state"], row["src_bytes"], row["src_packets"]) == ("REJ", 0, 2)
    assert not parse([{"jsonPayload": {"connection": connection, "disposition": "DENIED"}}]).rows
