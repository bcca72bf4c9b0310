"""The findings that stand at the end, by a deployment's alerts or by `streamids scan`."""

from functools import cache

import orjson

from streamids.synthetic.intrusions import LEAST_DESKS
from streamids.synthetic.scenarios import compromised_office
from streamids.synthetic.zeek import mixed_lines


@cache
def capture():
    """A synthetic day of labelled flows and their names, with intruders from the start."""
    traffic, _ = compromised_office(hosts=LEAST_DESKS, days=1)
    return mixed_lines(traffic)


def standing(alerts):
    """Risk is left out: it also counts what each partition's model made of the flows."""
    latest = {alert["finding"]: alert for alert in alerts if alert.get("finding")}
    return {
        key: (alert["kind"], alert["summary"], alert["last_time"])
        for key, alert in latest.items()
        if not alert.get("ended")
    }


def scanned(deployment, lines):
    log, alerts = deployment.folder / "scanned.log", deployment.folder / "scanned-alerts.json"
    log.write_bytes(b"\n".join(lines))
    deployment.run("scan", log, "--alerts", alerts, timeout=1800)
    return standing(map(orjson.loads, alerts.read_bytes().splitlines()))
