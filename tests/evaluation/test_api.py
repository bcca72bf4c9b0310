import doctest
import subprocess
import sys
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import streamids
from streamids.synthetic.scenarios import quiet
from streamids.synthetic.zeek import write_zeek

DOCS = Path(__file__).parents[2] / "docs" / "python-api.md"


def test_the_documented_examples_run(data, tmp_path, monkeypatch):
    for name in ("KDDTrain+.txt", "KDDTest+.txt"):
        (tmp_path / name).symlink_to(data / "benchmarks" / "nsl-kdd" / f"{name}.xz")
    monkeypatch.chdir(tmp_path)
    text = DOCS.read_text().replace("```", "")
    outcome = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, DOCS.name, None, 0))
    assert outcome.attempted > 10
    assert not outcome.failed


def test_importing_the_package_loads_nothing_heavy():
    program = "import sys, streamids; print({'jax', 'polars', 'numpy'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


@pytest.fixture(params=["kdd", "zeek", "table"])
def file(request, kdd_file, tmp_path):
    if request.param == "zeek":
        write_zeek(quiet(900), tmp_path / "conn.log")
        return tmp_path / "conn.log"
    own = ["src_bytes", "count", "num_root", "service", "label"]
    return kdd_file(size=900, change=lambda frame: frame if request.param == "kdd" else frame.select(own))


def test_every_container_and_cut_gives_the_commands_verdicts(cli, file, tmp_path):
    cli("evaluate", file, "--detector", "birch-ocsvm", "--verdicts", tmp_path / "v")
    expected = pl.read_ndjson(tmp_path / "v")["score"].cast(pl.Float32)
    assert expected.n_unique() > 100
    flows = streamids.read(file)
    for parts in ([flows], flows.iter_slices(333), [flows.to_dicts()], [pd.DataFrame(flows.to_dicts())]):
        detector = streamids.Detector("birch-ocsvm")
        verdicts = pl.concat(detector.feed(part) for part in parts)
        assert verdicts["score"].equals(expected)
        assert verdicts["offset"].to_list() == list(range(flows.height))


def test_a_bad_row_keeps_its_place_and_gives_a_warning(kdd_file):
    rows = streamids.read(kdd_file(size=5)).to_dicts()
    rows[2]["src_bytes"] = "many"
    detector = streamids.Detector("birch-svm")
    with pytest.warns(UserWarning, match="src_bytes"):
        assert detector.feed(rows)["score"].is_null().to_list() == [False, False, True, False, False]
    assert (detector.metrics()["verdicts"], detector.metrics()["rejected"]) == (4, 1)


def test_nothing_fed_gives_the_same_columns(kdd_file):
    detector = streamids.Detector("birch-svm")
    assert detector.feed([]).schema == detector.feed(streamids.read(kdd_file(size=5))).schema


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: streamids.Detector(sead=1), "did you mean 'seed'"),
        (lambda: streamids.Detector("forest"), "is not one of"),
        (lambda: streamids.Detector("birch-svm").feed("conn.log"), "streamids.read"),
        (lambda: streamids.Detector("naive-bayes").save("model"), "cannot be saved"),
        (lambda: streamids.read("no such file"), "cannot read"),
    ],
)
def test_a_mistake_names_its_cause(call, cause):
    with pytest.raises(streamids.StreamidsError, match=cause):
        call()


def test_a_row_that_wraps_several_flows_gets_one_verdict():
    line = "2 123456789010 eni-1 10.0.0.1 10.0.0.2 50000 443 6 10 840 1700000000 1700000060 ACCEPT OK"
    row = {"messageType": "DATA_MESSAGE", "logEvents": [{"id": "1", "timestamp": 1, "message": line}] * 3}
    detector = streamids.Detector()
    assert detector.feed([row, row])["offset"].to_list() == [0, 1]
    assert detector.metrics()["verdicts"] == 6
