"""What every sensor in the registry must do. A new sensor gets these tests through its example."""

import copy

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamids.formats import registry
from streamids.formats.records import FLOW, FLOW_COLUMNS, RECORD_COLUMNS
from streamids.formats.sensor import Sensor
from streamids.formats.shapes import flatten
from tests.formats import fuzz, writers
from tests.formats.reading import parse, read_bytes

every_sensor = pytest.mark.parametrize("sensor", registry.SENSORS, ids=lambda sensor: sensor.name)

ENVELOPES = {
    "tagged": lambda record: orjson.dumps({"conn": record}),
    "filebeat": lambda record: orjson.dumps(writers.in_filebeat(record)),
    "filebeat-json": lambda record: orjson.dumps(
        {"json": record, "log": {"offset": 1}, "host": {"name": "a"}}
    ),
    "logstash": lambda record: orjson.dumps(record | {"@version": "1", "path": "/var/log/a.log"}),
    "fluent-bit": lambda record: orjson.dumps({"date": 1.7e9, "log": orjson.dumps(record).decode() + "\n"}),
    "vector-of-filebeat": lambda record: orjson.dumps(writers.in_filebeat(writers.in_filebeat(record))),
    "schema-registry": lambda record: b"\0\0\0\x01\x0a" + orjson.dumps(record),
    "connect": lambda record: orjson.dumps({"schema": {"type": "struct"}, "payload": record}),
    "pretty": lambda record: orjson.dumps(record, option=orjson.OPT_INDENT_2),
    "bom": lambda record: b"\xef\xbb\xbf" + orjson.dumps(record),
}

json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


def leaves(record):
    return {
        ".".join(path): value
        for path, value in flatten(dict(record)).items()
        if type(value) not in (dict, list)
    }


@every_sensor
def test_example_is_recognised_and_fills_its_layout(sensor):
    result = parse([dict(sensor.example)])
    assert result.notes == [sensor.name]
    (row,) = result.rows
    layout = sensor.layout
    expected = FLOW_COLUMNS if layout == FLOW else [*layout.numeric, *dict(layout.categorical)]
    assert row.keys() == {*RECORD_COLUMNS, *expected, "layout"}


@every_sensor
@pytest.mark.parametrize("envelope", ENVELOPES)
def test_an_envelope_changes_nothing(sensor, envelope):
    bare = parse([dict(sensor.example)]).values()
    # The second is read by a compiled decoder.
    assert parse([ENVELOPES[envelope](dict(sensor.example))] * 2, batch=1).values() == bare * 2


@every_sensor
def test_a_csv_export_in_upper_case_reads_as_the_json(sensor):
    flat = {name.upper(): value for name, value in leaves(sensor.example).items()}
    assert read_bytes(writers.table([flat])).rows == parse([dict(sensor.example)]).rows


@every_sensor
@given(data=st.data())
def test_any_value_in_any_field_costs_at_most_its_own_message(sensor, data):
    good = dict(sensor.example)
    changed = copy.deepcopy(good)
    *parents, key = data.draw(st.sampled_from(list(flatten(good))))
    holder = changed
    for parent in parents:
        holder = holder[parent]
    if data.draw(st.booleans()):
        holder[key] = data.draw(json_values)
    else:
        del holder[key]
    result = parse([good, good, changed, good], batch=2)
    fuzz.check_contract(result)
    assert len(result.rows) + len(result.rejects) + result.skipped == 4
    neighbours = [row for row in result.rows if row["index"] != 2]
    assert [row["index"] for row in neighbours] == [0, 1, 3]
    assert all(row | {"index": 0} == neighbours[0] for row in neighbours)
    assert result == parse([good, good, changed, good], fast=False)


def test_layout_names_are_distinct():
    assert len({layout.name for layout in registry.LAYOUTS}) == len(registry.LAYOUTS)


def test_a_new_sensor_needs_only_its_definition_and_a_registry_line(monkeypatch):
    toy = Sensor(
        name="toy",
        marks=("caller", "callee"),
        numbers=("octets",),
        texts=("caller", "callee"),
        normalise=lambda cells: {
            "src_ip": cells.address("caller"),
            "dst_ip": cells.address("callee"),
            "src_bytes": cells.count("octets"),
        },
        example={"caller": "10.0.0.1", "callee": "10.0.0.2", "octets": 99},
    )
    monkeypatch.setattr(registry, "SENSORS", [*registry.SENSORS, toy])
    test_example_is_recognised_and_fills_its_layout(toy)
    test_an_envelope_changes_nothing(toy, "filebeat")
    result = read_bytes("Caller;Callee;Octets\n10.0.0.1;10.0.0.2;99\n10.0.0.1;10.0.0.2;-1\n")
    assert result.column("src_bytes") == [99]
    assert result.rejects == [(3, "toy: octets is negative: -1")]
