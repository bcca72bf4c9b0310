import gzip
from itertools import islice

import orjson
import pytest

from tests.programs import streamids

KDD99 = "benchmarks/kdd99/kddcup.data_10_percent.gz"


def judged(verdicts):
    return [
        (verdict["offset"], verdict["score"], verdict["threshold"], verdict["anomaly"])
        for verdict in verdicts
    ]


def read(path):
    return judged(map(orjson.loads, path.read_bytes().splitlines()))


def test_it_generates_traffic_says_so_and_finds_the_attacks(tmp_path):
    done = streamids("demo", "--json", cwd=tmp_path)
    summary = orjson.loads(done.stdout)
    assert "synthetic" in done.stderr
    # The skipped records are those of names.
    assert summary["records"] - summary["skipped"] == summary["verdicts"] > 20_000
    assert summary["recall"] > 0.8
    assert summary["alerts"] >= 5


def test_it_gives_evaluates_verdicts_on_more_than_the_broker_holds(data, tmp_path):
    with gzip.open(data / KDD99) as whole:
        (tmp_path / "kdd").write_bytes(b"".join(islice(whole, 40_050)) + b"0,tcp,cut off\n")
    summaries = {
        command: orjson.loads(
            streamids(
                command,
                tmp_path / "kdd",
                "--detector=ae-sat",
                "--seed=3",
                "--json",
                "--verdicts",
                tmp_path / command,
            ).stdout
        )
        for command in ("demo", "evaluate")
    }
    assert read(tmp_path / "demo") == read(tmp_path / "evaluate")
    for summary in summaries.values():
        assert (summary["records"], summary["verdicts"], summary["rejected"]) == (40_051, 40_050, 1)
    assert summaries["demo"]["accuracy"] == summaries["evaluate"]["accuracy"]


def test_a_worker_that_cannot_start_ends_the_demo_with_its_reason(tmp_path):
    (tmp_path / "model").write_text("not a model")
    done = streamids("demo", "--model", tmp_path / "model", check=False)
    assert done.returncode == 1
    assert "not a streamids model" in done.stderr


def test_all_of_kdd99_through_apache_kafka_matches_evaluate_and_the_paper(data, deployment, tmp_path):
    deployment.run("replay", data / KDD99)
    deployment.run("worker", "--detector=ae-sat", "--until-end")
    deployment.run("evaluate", data / KDD99, "--detector=ae-sat", "--verdicts", tmp_path / "verdicts")

    verdicts = judged(deployment.read("verdicts"))
    assert len(verdicts) == 494_021
    assert verdicts == read(tmp_path / "verdicts")
    totals = deployment.read("metrics")[-1]["cumulative"]
    assert totals["records"] == 494_021
    assert totals["accuracy"] >= 0.975
    assert totals["mean_window_f1"] == pytest.approx(0.812, abs=0.012)


def test_natd_reaches_the_papers_accuracy_on_kdd99(data):
    done = streamids("evaluate", data / KDD99, "--detector=ae-natd", "--json")
    assert orjson.loads(done.stdout)["accuracy"] >= 0.95
