from concurrent.futures import ThreadPoolExecutor

import pytest

from streamids.errors import StreamidsError
from streamids.kafka.embedded import embedded_broker
from streamids.kafka.settings import KafkaSettings
from streamids.kafka.topics import DAY_MS, PLANS, ensure_topics, partition_counts, topic_configs


def config_of(deployment, name):
    return topic_configs(deployment.settings, [deployment.topic(name)])[deployment.topic(name)]


def test_new_topics_keep_a_week_of_labelling_and_compact_state(deployment):
    assert deployment.run("topics", "--partitions", 3).stdout.count("created") == len(PLANS)
    for name in ("flows", "verdicts", "alerts", "labels", "label-requests"):
        assert int(config_of(deployment, name)["retention.ms"]) > 7 * DAY_MS
    assert config_of(deployment, "state")["cleanup.policy"] == "compact"
    assert deployment.partitions("flows") == [0, 1, 2]
    assert deployment.partitions("internal.control") == [0]


def test_an_existing_topic_is_neither_altered_nor_refused(deployment):
    deployment.create("flows", 2, {"retention.ms": "3600000"})
    done = deployment.run("topics", "--partitions", 5)
    assert "left with 2 partition" in done.stderr
    assert "less than 7 days" in done.stderr
    assert deployment.partitions("flows") == [0, 1]
    assert config_of(deployment, "flows")["retention.ms"] == "3600000"


@pytest.mark.parametrize(
    ("config", "setting"),
    [
        ({}, "cleanup.policy"),
        ({"cleanup.policy": "compact,delete"}, "cleanup.policy"),
        ({"retention.ms": "-1", "retention.bytes": "1000000"}, "cleanup.policy"),
        ({"cleanup.policy": "compact", "max.message.bytes": "100000"}, "max.message.bytes"),
    ],
)
def test_a_state_topic_that_would_lose_snapshots_is_named(deployment, config, setting):
    deployment.create("state", config=config)
    with pytest.raises(StreamidsError, match=f"{deployment.topic('state')} would lose snapshots.*{setting}"):
        ensure_topics(deployment.settings, names=["state"])


def test_a_state_topic_that_keeps_everything_is_accepted(deployment):
    deployment.create("state", config={"retention.ms": "-1"})
    assert ensure_topics(deployment.settings, names=["state"]) == []


def test_workers_that_start_together_create_each_topic_once(deployment):
    with ThreadPoolExecutor(3) as pool:
        created = [topic for topics in pool.map(ensure_topics, [deployment.settings] * 3) for topic in topics]
    assert sorted(created) == sorted(map(deployment.topic, PLANS))


def test_the_embedded_broker_gets_its_topics_without_an_admin_interface():
    with embedded_broker() as address:
        settings = KafkaSettings(broker=address)
        ensure_topics(settings)
        assert set(partition_counts(settings)) == set(map(settings.topic, PLANS))


def test_profile_partitions_are_raised_and_never_lowered(deployment):
    for asked, expected in ((2, 2), (3, 3), (2, 3)):
        deployment.run("topics", "--profile-partitions", asked)
        assert len(deployment.partitions("internal.activity")) == expected
