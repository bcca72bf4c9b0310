"""A real worker's endpoints, scraped by a real Prometheus."""

import asyncio
import re
import subprocess
from pathlib import Path

import orjson
import yaml

from streamids.synthetic import scenarios
from streamids.synthetic.zeek import zeek_lines
from streamids.worker.monitoring.server import Monitor
from streamids.worker.monitoring.settings import MonitoringSettings
from streamids.worker.status import WorkerStatus
from tests.apache_kafka.deployment import wait_for
from tests.programs import fetch, free_port, installed

DEPLOY = Path(__file__).parents[2] / "deploy"


def test_prometheus_scrapes_a_worker_and_every_query_names_a_metric_that_exists(deployment, tmp_path):
    prometheus, port, web = installed("prometheus"), free_port(), f"127.0.0.1:{free_port()}"
    deployment.run("topics")
    deployment.produce("flows", [*zeek_lines(scenarios.quiet(2000), labelled=False), b"junk"])
    worker = deployment.start("worker", f"--monitor-port={port}", "--log-format=json")
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s"}
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    config["scrape_configs"] = [
        {"job_name": "streamids", "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}
    ]
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))

    def query(expression):
        status, body = fetch(f"http://{web}/api/v1/query", query={"query": expression})
        return (
            [float(found["value"][1]) for found in orjson.loads(body)["data"]["result"]]
            if status == 200
            else []
        )

    flags = "--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={web}"
    with subprocess.Popen([prometheus, *flags], cwd=tmp_path) as server:
        try:
            wait_for(
                lambda: query("streamids_verdicts_total") == [2000] and query("streamids_threshold"), 180
            )
            assert query("streamids_rejects_total") == query("streamids_ready") == [1]
            assert query("streamids_lag") == [0]
            panels = orjson.loads((DEPLOY / "grafana/dashboard.json").read_bytes())["panels"]
            for expression in (target["expr"] for panel in panels for target in panel["targets"]):
                wait_for(
                    lambda expression=expression: query(expression.replace("$__rate_interval", "1m")), 30
                )
            others = (DEPLOY / "prometheus/rules.yml").read_text() + (
                DEPLOY / "kubernetes/scaling.yaml"
            ).read_text()
            assert [name for name in set(re.findall(r"streamids_\w+", others)) if not query(name)] == []
        finally:
            server.kill()

    site = f"http://127.0.0.1:{port}"
    subprocess.run([installed("promtool"), "check", "metrics"], input=fetch(f"{site}/metrics")[1], check=True)
    statuses = {
        path: fetch(site + path)[0] for path in ("/healthz", "/readyz", "/", "/table/", "/router/", "/graph/")
    }
    assert list(statuses.values()) == [200, 200, 404, 404, 404, 404]
    assert {orjson.loads(line)["level"] for line in worker.log.read_text().splitlines()} >= {"info"}


def test_liveness_fails_when_the_loop_stops_going_round():
    status, port = WorkerStatus(), free_port()

    async def probes():
        paths = "healthz", "readyz"
        return [(await asyncio.to_thread(fetch, f"http://127.0.0.1:{port}/{path}"))[0] for path in paths]

    async def watch():
        async with Monitor(MonitoringSettings(monitor_port=port), status):
            assert await probes() == [200, 503]
            status.ready = True
            assert await probes() == [200, 200]
            status.last_progress -= 121
            assert await probes() == [503, 503]

    asyncio.run(watch())


def test_promtool_passes_the_rules_and_each_has_a_test():
    folder = DEPLOY / "prometheus"
    for arguments in (("check", "config", "prometheus.yml"), ("test", "rules", "rules.test.yml")):
        subprocess.run([installed("promtool"), *arguments], cwd=folder, check=True)
    names = re.findall(r"- alert: (\w+)", (folder / "rules.yml").read_text())
    assert names == [
        case["name"] for case in yaml.safe_load((folder / "rules.test.yml").read_text())["tests"]
    ]
    manual = (DEPLOY.parent / "docs/operations.md").read_text()
    assert [name for name in names if f"`{name}`" not in manual] == []
