import orjson

from tests.programs import streamids
from tests.schemas import validator


def test_it_alerts_on_every_attack_and_learns_nothing_from_labels(generated, tmp_path):
    streamids("generate", tmp_path / "unlabelled.log")
    scan = "scan", "--json", "--alerts", tmp_path / "alerts"
    summary = orjson.loads(streamids(*scan, generated, "--verdicts", tmp_path / "with").stdout)
    blind = orjson.loads(
        streamids(*scan, tmp_path / "unlabelled.log", "--verdicts", tmp_path / "without").stdout
    )

    assert (tmp_path / "with").read_bytes() == (tmp_path / "without").read_bytes()
    assert blind["accuracy"] is None
    assert summary["accuracy"] > 0.9
    records = [orjson.loads(line) for line in generated.read_bytes().splitlines()]
    assert summary["records"] == summary["verdicts"] == len(records)
    alerts = [orjson.loads(line) for line in (tmp_path / "alerts").read_bytes().splitlines()]
    assert len(alerts) == blind["alerts"]
    classes = {record["uid"]: record.get("detailed-label") for record in records}
    found = set()
    for alert in alerts:
        validator("alerts").validate(alert)
        if alert["severity"] != "low":
            found |= {classes[sample["sensor_id"]] for sample in alert["samples"]}
    assert found >= set(classes.values()) - {None}


def test_a_file_too_short_for_warm_up_is_not_called_clean(generated, tmp_path):
    lines = generated.read_text().splitlines(keepends=True)
    (tmp_path / "baseline.log").write_text("".join(lines[:3000]))
    short = "".join(lines[3000:3150])
    assert "were not checked" in streamids("scan", "-", input=short).stderr
    primed = streamids("scan", "-", "--baseline", tmp_path / "baseline.log", "--json", input=short)
    assert orjson.loads(primed.stdout)["warming_up"] == 0


def test_an_output_never_overwrites_an_input(tmp_path):
    (tmp_path / "conn.log").write_text("precious")
    for source in (tmp_path / "conn.log", tmp_path):
        done = streamids("scan", source, "--verdicts", tmp_path / "conn.log", check=False)
        assert done.returncode == 1
        assert "is also an input" in done.stderr
    assert (tmp_path / "conn.log").read_text() == "precious"
