import signal
import socket
import subprocess
import sys
import time
from contextlib import closing

import pytest

from tests.apache_kafka.deployment import Deployment
from tests.worker.driving import await_log, await_verdicts, column, drain, start
from tests.worker.traffic import flows, undisturbed_scores


def test_a_partition_that_leaves_and_comes_back_is_reloaded_and_its_prefetched_flows_dropped(deployment):
    deployment.create("flows", 2)
    for partition in (0, 1):
        deployment.produce("flows", flows(20_000), partition)
    # Small batches keep a backlog prefetched while the partitions move.
    first = start(deployment, "--batch-records", 10)
    await_verdicts(deployment, 100)
    second = start(deployment, "--batch-records", 10)
    await_log(second, "flows partition")
    await_verdicts(deployment, len(deployment.messages("verdicts")) + 200)
    second.terminate()
    assert second.wait(10) == 0
    await_log(first, "flows partition", times=4)
    await_verdicts(deployment, len(deployment.messages("verdicts")) + 200)
    first.terminate()
    assert first.wait(10) == 0
    assert len(deployment.messages("verdicts")) < 40_000
    drain(deployment)
    for partition in (0, 1):
        assert column(deployment, "offset", partition) == list(range(20_000))
        expected = undisturbed_scores(flows(20_000))
        assert column(deployment, "score", partition) == pytest.approx(expected, abs=1e-6)


def test_sigterm_leaves_a_snapshot_at_the_committed_offset(deployment):
    deployment.create("flows")
    deployment.produce("flows", flows(250))
    # A producer's queue that is too small for a batch must not drop any of it.
    worker = start(deployment, "--kafka-property", "queue.buffering.max.messages=60")
    await_verdicts(deployment, 250)
    worker.terminate()
    assert worker.wait(10) == 0
    assert "resuming at offset 250 from snapshot 2, taken at offset 250" in drain(deployment).stderr
    assert column(deployment, "offset") == list(range(250))


def test_output_that_kafka_will_never_take_ends_the_worker_and_commits_nothing(deployment):
    deployment.create("flows")
    deployment.create("verdicts", config={"max.message.bytes": "80"})
    deployment.produce("flows", flows(10))
    failure = drain(deployment, check=False, timeout=120)
    assert failure.returncode == 1
    assert "too large" in failure.stderr
    assert "Traceback" not in failure.stderr
    assert not deployment.messages("metrics")


def test_with_the_broker_gone_sigterm_still_ends_a_worker_and_patience_ends_another(new_broker, tmp_path):
    with new_broker() as broker, closing(Deployment(broker.address, tmp_path)) as deployment:
        deployment.create("flows", 2)
        deployment.produce("flows", flows(250))
        stopped = start(deployment)
        impatient = start(deployment, "--broker-patience", 1, "--session-timeout", 4)
        await_verdicts(deployment, 250)
        for worker in (stopped, impatient):
            await_log(worker, "flows partition")
        broker.kill()
        stopped.terminate()
        assert stopped.wait(10) == 0
        assert impatient.wait(90) == 1
        assert "Cannot connect to Kafka" in impatient.log.read_text()
        broker.start()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_while_the_libraries_load_is_a_clean_exit(stop):
    for delay in (0, 0.1, 0.2, 0.3, 0.5):
        with socket.create_server(("127.0.0.1", 0)) as silent:
            command = ["-m", "streamids", "worker", f"--broker=127.0.0.1:{silent.getsockname()[1]}"]
            with subprocess.Popen([sys.executable, *command], stderr=subprocess.PIPE) as worker:
                with silent.accept()[0]:
                    time.sleep(delay)
                    worker.send_signal(stop)
                    said = worker.communicate(timeout=10)[1]
                assert (worker.returncode, said) == (0, b"")


def test_partitions_move_under_the_new_group_protocol(deployment):
    options = ("--kafka-property", "group.protocol=consumer")
    deployment.create("flows", 2)
    first, second = start(deployment, *options), start(deployment, *options)
    for worker in (first, second):
        await_log(worker, "flows partition")
    for count, worker in ((100, first), (200, second)):
        for partition in (0, 1):
            deployment.produce("flows", flows(100), partition)
        await_verdicts(deployment, 2 * count)
        worker.terminate()
        assert worker.wait(30) == 0
    assert column(deployment, "offset", 0) == column(deployment, "offset", 1) == list(range(200))
