"""An input topic that is deleted and created again, and offsets that Kafka has forgotten."""

import pytest

from streamids.kafka.reader import TopicReader
from streamids.kafka.topic_ids import TopicReplacedError
from tests.apache_kafka.deployment import wait_for
from tests.worker.driving import await_log, await_verdicts, column, drain, expire_offsets, start
from tests.worker.traffic import flows, undisturbed_scores


def fill_anew(deployment, count):
    deployment.delete("flows")
    deployment.create("flows")
    deployment.produce("flows", flows(count, 1200))


@pytest.mark.parametrize("count", [300, 2000])
def test_a_topic_made_again_while_no_worker_ran_is_read_from_its_start(deployment, count):
    deployment.create("flows")
    deployment.produce("flows", flows(1200))
    drain(deployment)
    fill_anew(deployment, count)
    assert "a new topic with the old name" in drain(deployment, "--from", "latest").stderr
    assert column(deployment, "offset") == [*range(1200), *range(count)]
    assert column(deployment, "score") == pytest.approx(undisturbed_scores(flows(1200 + count)), abs=1e-6)
    assert deployment.read("metrics")[-1]["verdicts"] == 1200 + count


def test_a_topic_made_again_under_a_running_worker_is_read_from_its_start(deployment):
    deployment.create("flows")
    deployment.produce("flows", flows(300))
    worker, expected = start(deployment), list(range(300))
    for count in (500, 500, 100):
        await_verdicts(deployment, len(expected))
        fill_anew(deployment, count)
        expected += range(count)
    await_verdicts(deployment, len(expected))
    worker.terminate()
    assert worker.wait(30) == 0
    assert column(deployment, "offset") == expected


def test_a_worker_waits_for_a_deleted_topic_and_keeps_what_it_learnt_since_its_snapshot(deployment):
    deployment.create("flows")
    deployment.produce("flows", flows(1200))
    worker = start(deployment)
    await_verdicts(deployment, 1200)
    wait_for(lambda: any(each["verdicts"] == 1200 for each in deployment.read("metrics")))
    deployment.delete("flows")
    await_log(worker, "Waiting for it")
    deployment.create("flows")
    deployment.produce("flows", flows(300, 1200))
    await_verdicts(deployment, 1500)
    assert column(deployment, "score") == pytest.approx(undisturbed_scores(flows(1500)), abs=1e-6)
    wait_for(lambda: any(each["verdicts"] == 1500 for each in deployment.read("metrics")))


def test_a_reader_is_told_that_its_topic_was_made_again(deployment):
    deployment.create("flows")
    deployment.produce("flows", [1])
    with TopicReader(deployment.settings, deployment.topic("flows")) as reader:
        wait_for(lambda: reader.poll(1))
        fill_anew(deployment, 1)
        with pytest.raises(TopicReplacedError):
            wait_for(lambda: reader.poll(0.2) is None)


def test_after_a_crash_and_expired_offsets_nothing_is_answered_twice(deployment):
    deployment.create("flows", 2)
    deployment.create("verdicts", 1)
    deployment.produce("flows", flows(1050), 0)
    deployment.produce("flows", [*flows(30), b"not a flow"], 1)
    worker = start(deployment, "--session-timeout", 6)
    await_verdicts(deployment, 1080)
    wait_for(lambda: deployment.messages("rejects"))
    worker.kill()
    expire_offsets(deployment)
    deployment.produce("flows", flows(200, 1050), 0)
    drain(deployment)
    assert column(deployment, "offset", 0) == list(range(1250))
    assert column(deployment, "score", 0) == pytest.approx(undisturbed_scores(flows(1250)), abs=1e-6)
    assert column(deployment, "offset", 1) == list(range(30))
    assert len(deployment.messages("rejects")) == 1
