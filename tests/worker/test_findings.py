import signal

from tests.faults.findings import capture, scanned, standing
from tests.worker.driving import await_log


def test_eight_unkeyed_partitions_on_two_workers_give_the_findings_of_scan(deployment):
    deployment.create("flows", 8)
    workers = [deployment.start("worker") for _ in range(2)]
    for worker in workers:
        await_log(worker, "flows partition")
    for partition in range(8):
        deployment.produce("flows", capture()[partition::8], partition)
    for worker in workers:
        worker.send_signal(signal.SIGUSR1)
    assert [worker.wait(600) for worker in workers] == [0, 0]
    found = standing(deployment.read("alerts"))
    assert {"beacon", "dns_tunnel"} <= {kind.replace("-", "_") for kind, *_ in found.values()}
    assert found == scanned(deployment, capture())
