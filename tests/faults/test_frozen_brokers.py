"""A real worker and a real cluster, with brokers frozen in the middle of a commit."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from confluent_kafka.admin import NewTopic

from streamids.kafka.batches import Partition
from streamids.kafka.clients import new_admin, send_one
from streamids.kafka.group import describe_group
from streamids.kafka.offsets import first_offsets
from streamids.kafka.reader import TopicReader
from streamids.kafka.topic_ids import check_topic_ids, topic_ids
from streamids.kafka.topics import PLANS, ensure_topics
from tests.apache_kafka.cluster import NODES, OFFSETS_LOG, TRANSACTION_LOG
from tests.apache_kafka.deployment import Deployment, wait_for
from tests.faults.observer import Observer
from tests.worker.traffic import flows, undisturbed_scores

CALL_SECONDS = 4
GAVE_UP = "Going back to the last commit"


@pytest.fixture
def site(cluster, tmp_path):
    with closing(Deployment(cluster.address, tmp_path)) as deployment:
        ensure_topics(deployment.settings)
        cluster.await_in_sync()
        deployment.environment["STOP_REQUESTS"] = str(tmp_path)
        yield deployment


def start_worker(site):
    options = ("--detector", "ae-sat", "--session-timeout", 2 * CALL_SECONDS)
    return site.start("worker", *options, module="tests.faults.stopping_in_commit")


def await_stop(worker):
    _, status = wait_for(
        lambda: (found := os.waitpid(worker.pid, os.WUNTRACED | os.WNOHANG))[0] and found, 300, 0.02
    )
    assert os.WIFSTOPPED(status), worker.log.read_text()


def await_answers(site, count):
    with closing(Observer(site, 1)) as observer:
        wait_for(lambda: observer.committed().get(0) == count, 300)


def assert_each_answered_once(site, count):
    verdicts = site.read("verdicts")
    assert [verdict["offset"] for verdict in verdicts] == list(range(count))
    assert [verdict["score"] for verdict in verdicts] == pytest.approx(undisturbed_scores(flows(count)))


def test_topics_have_three_replicas_where_the_brokers_default_is_one(cluster, site):
    replicas = {len(cluster.partitions(site.topic(name))[0].replicas) for name in PLANS}
    assert replicas == {3}
    site.create("stock")
    assert len(cluster.partitions(site.topic("stock"))[0].replicas) == 1


def test_a_worker_recovers_from_brokers_frozen_in_each_call_of_a_commit(cluster, site):
    under_way, sent = site.folder / "under-way", 300
    site.produce("flows", flows(sent))

    # The first call for a group has to look for its coordinator, between two requests. There it hangs.
    (site.folder / "send_offsets_to_transaction").write_text("0.5")
    worker = start_worker(site)
    await_stop(worker)
    with cluster.frozen(*NODES):
        worker.send_signal(signal.SIGCONT)
        await_stop(worker)
    time.sleep(1)  # for the first request to be answered
    with cluster.frozen(*NODES):
        worker.send_signal(signal.SIGCONT)
        time.sleep(2 * CALL_SECONDS)
        wait_for(lambda: GAVE_UP in worker.log.read_text(), 60)
        assert under_way.exists(), "the call did not hang"
    await_answers(site, sent)
    wait_for(lambda: not under_way.exists())

    for call in ("send_offsets_to_transaction", "commit_transaction"):
        cluster.await_in_sync()
        (site.folder / call).touch()
        site.produce("flows", flows(300, sent))
        sent += 300
        await_stop(worker)
        interruptions = worker.log.read_text().count(GAVE_UP)
        with cluster.frozen(cluster.coordinator(TRANSACTION_LOG, under_way.read_text())):
            worker.send_signal(signal.SIGCONT)
            wait_for(lambda before=interruptions: worker.log.read_text().count(GAVE_UP) > before, 60)
            site.produce("flows", flows(300, sent))
            sent += 300
            await_answers(site, sent)
    assert worker.poll() is None
    assert_each_answered_once(site, sent)


@pytest.mark.parametrize("is_killed", [False, True])
def test_questions_are_answered_while_a_leader_and_a_coordinator_move(cluster, site, is_killed):
    """Every command asks such questions as it starts, and the console and the notifier keep asking."""
    settings, topic = site.settings, site.topic("led")
    admin, other_admin = new_admin(settings), new_admin(settings)
    describe_group(settings, site.prefix)
    node = cluster.coordinator(OFFSETS_LOG, site.prefix)
    replicas = [node, *(other for other in NODES if other != node)]
    admin.create_topics([NewTopic(topic, 1, replica_assignment=[replicas])])[topic].result()
    cluster.await_in_sync()
    wait_for(lambda: site.partitions("led"))
    with TopicReader(settings, topic) as reader, ThreadPoolExecutor() as threads:
        assert reader.bounds(0) == (0, 0)
        known = topic_ids(other_admin, [topic])
        # Brokers name a random node as the controller.
        wait_for(lambda: admin.list_topics(topic, timeout=30).controller_id == node, every=0.01)
        with cluster.killed(node) if is_killed else cluster.frozen(node):
            group = threads.submit(describe_group, settings, site.prefix)
            ids = threads.submit(check_topic_ids, admin, known)
            firsts = threads.submit(first_offsets, other_admin, [Partition(topic, 0)])
            written = threads.submit(send_one, settings, topic, "key", b"")
            assert reader.bounds(0)[0] == 0
            assert not group.result().members
            assert firsts.result() == {(topic, 0): 0}
            ids.result()
            assert written.result() == (0, 0)
