"""The deployment files, as far as they can be checked without a container engine."""

import os
import re
import subprocess
import sys
import tomllib
from itertools import chain
from pathlib import Path

import kubernetes_validate
import orjson
import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from streamids.cli.main import main
from tests.apache_kafka.deployment import wait_for
from tests.notify.receivers import Web
from tests.programs import fetch, free_port, installed

ROOT = Path(__file__).parents[2]
TOKEN = "a-token-for-this-test"


@pytest.fixture(scope="module")
def services():
    """As Docker Compose itself resolves them."""
    command = [installed("docker-compose"), "--profile", "*", "config", "--format", "json"]
    found = subprocess.check_output(command, cwd=ROOT, env=os.environ | {"STREAMIDS_TOKEN": TOKEN})
    return orjson.loads(found)["services"]


def test_compose_opens_only_loopback_ports_and_mounts_files_that_exist(services):
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {
        "127.0.0.1"
    }
    volumes = [volume for service in services.values() for volume in service.get("volumes", [])]
    assert {Path(volume["source"]).exists() for volume in volumes if volume["type"] == "bind"} == {True}


def test_the_compose_services_own_commands_work_together(services, deployment):
    port = free_port()
    # Only the addresses differ: here the services share one machine.
    here = {"BROKER": deployment.address, "PORT": port, "HOST": "127.0.0.1", "MONITOR_HOST": "127.0.0.1"}
    here = {f"STREAMIDS_{name}": str(value) for name, value in here.items()}
    here["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def start(name):
        service = services[name]
        command = [*(service.get("entrypoint") or ["streamids"]), *service["command"]]
        return subprocess.Popen(command, env=deployment.environment | service["environment"] | here)

    def totals():
        status, body = fetch(f"http://127.0.0.1:{port}/api/totals", Authorization=f"Bearer {TOKEN}")
        return orjson.loads(body) if status == 200 else {}

    assert start("topics").wait(120) == 0
    web = Web().start()
    here["STREAMIDS_TO"] = web.url
    running = [
        start(name) for name in ("console", "notify", *["worker"] * services["worker"]["deploy"]["replicas"])
    ]
    try:
        assert start("replay").wait(300) == 0
        sent = len(deployment.messages("flows"))
        wait_for(lambda: totals().get("verdicts") == sent and totals()["to_triage"], 180)
        assert {message["partition"] for message in deployment.read("metrics")} == {0, 1}
        wait_for(web.told)
    finally:
        for process in running:
            process.terminate()
        assert [process.wait(30) for process in running] == [0, 0, 0, 0]
        web.close()


def test_the_manifests_match_kubernetes_schemas():
    built = subprocess.check_output([installed("kustomize"), "build", ROOT / "deploy/kubernetes"])
    manifests = {(found["kind"], found["metadata"]["name"]): found for found in yaml.safe_load_all(built)}
    # KEDA's schema is not Kubernetes' own.
    scaled = manifests.pop(("ScaledObject", "streamids-worker"))["spec"]["scaleTargetRef"]["name"]
    assert ("Deployment", scaled) in manifests
    assert len(manifests) == 6
    for manifest in manifests.values():
        kubernetes_validate.validate(manifest, kubernetes_validate.latest_version(), strict=True)


def test_the_image_pins_what_the_project_asks_for():
    text = (ROOT / "deploy/requirements.txt").read_text()
    lines = (line.split("==") for line in text.splitlines() if not line.startswith("#"))
    pins = {canonicalize_name(name): version for name, version in lines}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [project["optional-dependencies"][name] for name in re.findall(r"--extra (\w+)", text)]
    for wanted in map(Requirement, chain(project["dependencies"], *extras)):
        assert pins[canonicalize_name(wanted.name)] in wanted.specifier, wanted
    assert f"newTag: {project['version']}" in (ROOT / "deploy/kubernetes/kustomization.yaml").read_text()


def test_every_variable_in_the_deployment_files_is_a_setting():
    known = {option.envvar for command in main.commands.values() for option in command.params}
    files = [ROOT / "docker-compose.yml", *(path for path in (ROOT / "deploy").rglob("*") if path.is_file())]
    used = {name for path in files for name in re.findall(r"STREAMIDS_[A-Z_]+", path.read_text())}
    assert used
    assert used <= known


@pytest.mark.parametrize("name", ["streamids-worker.service", "streamids-notify.service"])
def test_systemd_accepts_the_unit(tmp_path, name):
    text = (ROOT / "deploy/systemd" / name).read_text()
    unit = tmp_path / name
    unit.write_text(text.replace("/opt/streamids/bin", str(Path(sys.executable).parent)))
    done = subprocess.run([installed("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0
    assert unit.name not in done.stderr
