import orjson
import polars as pl

from streamids.formats import gathering
from streamids.formats.files import read_files
from streamids.formats.sensors import kdd, zeek, zeek_names
from streamids.formats.settings import FormatSettings
from tests.formats.reading import Result

FLOW, NAME, ROW = (
    orjson.dumps(dict(sensor.example)) + b"\n" for sensor in (zeek.SENSOR, zeek_names.SENSORS[0], kdd.SENSOR)
)


def test_small_files_are_joined_and_nothing_is_lost_or_reordered(tmp_path, monkeypatch):
    monkeypatch.setattr(gathering, "ENOUGH_RECORDS", 6)
    contents = [NAME, FLOW * 2 + b"{\n", NAME * 2, FLOW, FLOW + ROW, ROW, FLOW, NAME, FLOW]
    for number, content in enumerate(contents):
        (tmp_path / f"{number}.log").write_bytes(content)
    apart = list(read_files([tmp_path], FormatSettings()))
    joined = list(gathering.gathered(apart))

    def everything(batches):
        result = Result()
        for parsed in batches:
            result.add(parsed)
        return result, pl.concat(parsed.names for parsed in batches if parsed.names is not None).rows()

    assert [sum(each.frame.height for each in parsed.records) for parsed in joined] == [2, 1, 2, 1, 2]
    assert everything(joined) == everything(apart)
