"""What a run left behind, and what an undisturbed worker and `scan` make of its input."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import orjson

from tests.apache_kafka.deployment import Deployment
from tests.faults.analyst import Console
from tests.faults.notifier import Told


class Answer(NamedTuple):
    partition: int
    offset: int
    verdict: tuple[float, bool, bool] | None
    """The score, `anomaly` and `warming_up`; None for a reject."""


@dataclass(frozen=True)
class Evidence:
    sizes: Counter[int]
    """Input messages, by partition."""
    metrics: dict[int, dict]
    answers: list[Answer]
    calm_answers: list[Answer]
    summaries: list[dict]
    calm_summaries: list[dict]
    alerts: list[dict]
    scanned_alerts: list[dict]
    changes: dict[str, list[tuple[str, str]]]
    allowed: dict[str, tuple[str, str]]
    consoles: list[dict[str, dict]]
    """The changed alerts, as shown by the console that ran throughout, and by a new one."""
    rules: set[str]
    told: list[Told]
    compacted_snapshots: int


def gather(deployment, run, options=()):
    """Every topic is read with `read_committed`."""
    consoles = run.analyst.console, Console(deployment)
    with closing(Deployment(deployment.address, deployment.folder)) as calm:
        calm.run("worker", "--until-end", "--topic", deployment.topic("flows"), *options, timeout=1800)
        calm_answers, calm_summaries = _answers(calm), calm.read("internal.summaries")
    answers, inputs = _answers(deployment), deployment.messages("flows")
    rejected = {answer[:2] for answer in calm_answers if not answer.verdict}
    usable = [each.value() for each in inputs if (each.partition(), each.offset()) not in rejected]
    listed = deployment.run("allow", "list", "--json").stdout
    return Evidence(
        sizes=Counter(message.partition() for message in inputs),
        metrics={metrics["partition"]: metrics for metrics in deployment.read("metrics")},
        answers=answers,
        calm_answers=calm_answers,
        summaries=deployment.read("internal.summaries"),
        calm_summaries=calm_summaries,
        alerts=deployment.read("alerts"),
        scanned_alerts=_scanned(deployment, usable),
        changes=dict(run.analyst.changes),
        allowed=run.analyst.allowed,
        consoles=[console.show(run.analyst.changes) for console in consoles],
        rules={orjson.loads(line)["id"] for line in listed.splitlines()},
        told=run.told,
        compacted_snapshots=run.compacted_snapshots,
    )


def _answers(deployment):
    verdicts = (orjson.loads(message.value()) for message in deployment.messages("verdicts"))
    return [
        *(Answer(v["partition"], v["offset"], (v["score"], v["anomaly"], v["warming_up"])) for v in verdicts),
        *(Answer(reject["partition"], reject["offset"], None) for reject in deployment.read("rejects")),
    ]


def _scanned(deployment, lines):
    log, alerts = deployment.folder / "scanned.log", deployment.folder / "scanned-alerts.json"
    log.write_bytes(b"\n".join(lines))
    deployment.run("scan", log, "--alerts", alerts, timeout=1800)
    return list(map(orjson.loads, alerts.read_bytes().splitlines()))
