"""What works in an environment with only the dependencies that every install has."""

import os
import subprocess
import sysconfig
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def needed_for(requirements, extras=()):
    for wanted in map(Requirement, requirements):
        if not wanted.marker or any(wanted.marker.evaluate({"extra": each}) for each in ("", *extras)):
            yield (found := distribution(wanted.name))
            yield from needed_for(found.requires or (), wanted.extras)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    for found in (*needed_for(PROJECT["dependencies"]), distribution("streamids")):
        for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(found.locate_file(top))

    def run(*arguments, env=os.environ):
        command = [folder / "bin/python", "-m", "streamids", *arguments]
        return subprocess.run(command, env=env | {"PYTHONPATH": str(ROOT)}, capture_output=True, text=True)

    return run


def test_scan_demo_and_a_worker_need_no_extra(plain, generated, deployment, tmp_path):
    log = tmp_path / "conn.log"
    log.write_bytes(b"".join(generated.read_bytes().splitlines(keepends=True)[:3000]))
    for arguments in (
        ("scan", log, "--report", tmp_path / "report.html", "--state", tmp_path / "state"),
        ("demo", log, "--port=0"),
        ("replay", log),
        ("worker", "--until-end"),
    ):
        done = plain(*arguments, env=deployment.environment)
        assert done.returncode == 0, done.stderr
    assert len(deployment.messages("verdicts")) == 3000


@pytest.mark.parametrize(
    ("extra", "arguments"),
    [
        ("birch", "evaluate {log} --detector birch-svm"),
        ("river", "evaluate {log} --detector naive-bayes"),
        ("report", "evaluate {log} --report {out}"),
        ("notify", "notify --to rsyslog://127.0.0.1:1"),
    ],
)
def test_a_missing_extra_is_named(plain, generated, tmp_path, extra, arguments):
    done = plain(*(word.format(log=generated, out=tmp_path / "out") for word in arguments.split()))
    assert (done.returncode, done.stdout) == (1, "")
    assert f"pip install '.[{extra}]'" in done.stderr
    assert "Traceback" not in done.stderr


def test_all_has_every_extra():
    extras = PROJECT["optional-dependencies"]
    assert Requirement(*extras["all"]).extras == extras.keys() - {"all", "dev"}
