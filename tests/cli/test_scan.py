import gzip
import re
import signal
import subprocess
import sys

import orjson

from streamids.cli.scan.state import locked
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


def lines_of(path):
    return [orjson.loads(line) for line in path.read_bytes().splitlines()]


def serious(alerts):
    return sorted((each["title"], each["flows"]) for each in alerts if each["severity"] != "low")


def test_many_files_read_on_threads_give_what_a_pipe_gives(generated, tmp_path):
    lines = generated.read_text().splitlines(keepends=True)
    lines.insert(5000, "{broken\n")
    (tmp_path / "logs").mkdir()
    for start in range(0, len(lines), 2500):
        (tmp_path / "logs" / f"conn-{start:07}.log").write_text("".join(lines[start : start + 2500]))

    def scan(source, **how):
        outputs = "--verdicts", tmp_path / "verdicts", "--alerts", tmp_path / "alerts"
        summary = orjson.loads(streamids("scan", source, "--json", *outputs, **how).stdout)
        return summary["rejected"], lines_of(tmp_path / "verdicts"), serious(lines_of(tmp_path / "alerts"))

    rejected, verdicts, alerts = scan(tmp_path / "logs")
    assert (rejected, len(verdicts)) == (1, len(lines) - 1)
    assert (rejected, verdicts, alerts) == scan("-", input="".join(lines))


def test_ctrl_c_stops_every_stage_and_leaves_no_output(generated, tmp_path):
    outputs = "--verdicts", "-", "--alerts", tmp_path / "alerts"
    command = [sys.executable, "-m", "streamids", "scan", *[generated] * 200, *outputs]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        assert process.stdout.readline()
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=300)[1]
    assert process.returncode == 1
    assert errors.endswith("Aborted!\n")
    assert "Traceback" not in errors
    assert not list(tmp_path.iterdir())


def test_runs_with_a_state_add_up_to_one_run_over_everything(generated, tmp_path):
    lines, logs = generated.read_bytes().splitlines(keepends=True), tmp_path / "logs"
    outputs = "--alerts", tmp_path / "alerts", "--verdicts", tmp_path / "verdicts"
    streamids("scan", generated, *outputs)
    expected = lines_of(tmp_path / "verdicts"), lines_of(tmp_path / "alerts")
    verdicts, alerts = [], {}

    def scan(*options):
        done = streamids("scan", logs, "--state", tmp_path / "state", "--json", *outputs, *options)
        verdicts.extend(lines_of(tmp_path / "verdicts"))
        alerts.update((each["id"], each) for each in lines_of(tmp_path / "alerts"))
        return orjson.loads(done.stdout)

    logs.mkdir()
    # The first run ends in the middle of the beacon, which must stay one alert.
    (logs / "conn.log").write_bytes(b"".join(lines[:22_050]))
    assert scan()["warming_up"]
    assert any(each["kind"] == "beacon" for each in alerts.values())
    (logs / "conn.log.1.gz").write_bytes(gzip.compress(b"".join(lines[:25_000])))
    (logs / "conn.log").write_bytes(b"".join(lines[25_000:]))
    second = scan()
    assert (second["records"], second["warming_up"]) == (len(lines) - 22_050, 0)
    idle = scan("--fail-on=low", "--report", tmp_path / "report.html")
    assert (idle["records"], idle["alerts"]) == (0, 0)

    assert verdicts == expected[0]
    assert serious(alerts.values()) == serious(expected[1]) != []
    page = (tmp_path / "report.html").read_text()
    assert {name for name in alerts if name in page} == {name for name in alerts if not alerts[name]["ended"]}


def test_a_run_that_fails_or_finds_the_state_in_use_leaves_it_as_it_was(generated, tmp_path):
    lines, log, folder = generated.read_bytes().splitlines(True), tmp_path / "conn.log", tmp_path / "state"
    scan = "scan", "--state", folder, "--json", log
    log.write_bytes(b"".join(lines[:50]))
    streamids(*scan)
    log.write_bytes(b"".join(lines[:80]))
    with locked(folder):
        assert "another scan is using" in streamids(*scan, check=False).stderr
    (tmp_path / "noise").write_bytes(bytes(range(8)) * 99)
    assert streamids(*scan, tmp_path / "noise", check=False).returncode == 1
    assert orjson.loads(streamids(*scan).stdout)["verdicts"] == 30

    for file in (next(folder.glob("profiles/*")), folder / "state"):
        file.write_bytes(damaged := file.read_bytes()[:-1])
        assert "is corrupt" in streamids(*scan, check=False).stderr
        assert file.read_bytes() == damaged


def test_severities_choose_what_is_shown_and_what_fails(generated, tmp_path):
    options = "--min-severity=HIGH", "--fail-on=medium", "--alerts", tmp_path / "alerts"
    done = streamids("scan", generated, *options, check=False)
    assert done.returncode == 3
    severities = {alert["severity"] for alert in lines_of(tmp_path / "alerts")}
    assert {"high"} <= severities <= {"high", "critical"}
    assert not re.search("^(low|medium) ", done.stdout, re.M)
    assert re.search(r"[\d,]+ of [\d,]+ flows fell in warm-up.* unjudged", done.stderr)
