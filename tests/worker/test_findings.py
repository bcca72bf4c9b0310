import signal

import orjson

from tests.apache_kafka.deployment import wait_for
from tests.faults.traffic import capture
from tests.worker.driving import await_log, start
from tests.worker.test_profile_partitions import DESKS, stretches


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


def finish(workers):
    for worker in workers:
        worker.send_signal(signal.SIGUSR1)
    assert [worker.wait(600) for worker in workers] == [0] * len(workers)


def test_eight_unkeyed_partitions_on_two_workers_give_the_findings_of_scan(deployment):
    deployment.create("flows", 8)
    workers = [deployment.start("worker", "--profile-partitions", 4) for _ in range(2)]
    for worker in workers:
        await_log(worker, "flows partition")
        await_log(worker, "internal.activity partition")
    for partition in range(8):
        deployment.produce("flows", capture()[partition::8], partition)
    finish(workers)
    found = standing(deployment.read("alerts"))
    assert {"beacon", "dns_tunnel"} <= {kind.replace("-", "_") for kind, *_ in found.values()}
    assert found == scanned(deployment, capture())


def test_profile_partitions_are_added_while_workers_run(deployment):
    def view(address):
        return orjson.loads(deployment.run("host", address, "--json").stdout)

    first, *later = stretches()
    deployment.create("flows")
    deployment.produce("flows", first)
    workers = [start(deployment) for _ in range(2)]
    wait_for(lambda: deployment.partitions("alerts") and standing(deployment.read("alerts")), 300)
    deployment.run("topics", "--profile-partitions", 3)
    deployment.produce("flows", later[0])
    for worker in workers:
        await_log(worker, "now has 3 partitions")
    deployment.produce("flows", later[1])
    workers.pop().kill()
    deployment.produce("flows", later[2])
    finish(workers)

    records = [record for stretch in stretches() for record in stretch]
    assert standing(deployment.read("alerts")) == scanned(deployment, list(map(orjson.dumps, records)))
    calls = [record for record in records if "conn_state" in record]
    assert view(DESKS[0])["flows"] == sum(record["id.orig_h"] == DESKS[0] for record in calls)
    assert view("desk-updates.net")["callers"]["count"] == len(DESKS)
