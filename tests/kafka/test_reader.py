import pytest

from streamids.errors import StreamidsError
from streamids.kafka.clients import new_producer
from streamids.kafka.reader import TopicReader
from tests.apache_kafka.deployment import wait_for


def values(messages):
    return [int(message.value()) for message in messages]


@pytest.fixture
def reader(deployment):
    """Holds 0 to 29 in three transactions. Forty aborted messages follow each."""
    deployment.create("verdicts")
    topic = deployment.topic("verdicts")
    producer = new_producer(deployment.settings, {"transactional.id": deployment.prefix})
    producer.init_transactions()
    for first in (0, 10, 20):
        for numbers, end in (
            (range(first, first + 10), producer.commit_transaction),
            ([-1] * 40, producer.abort_transaction),
        ):
            producer.begin_transaction()
            for number in numbers:
                producer.produce(topic, b"%d" % number)
            producer.flush()
            end()
    with TopicReader(deployment.settings, topic) as opened:
        wait_for(lambda: opened.bounds(0) == (0, 3 * 52))
        yield opened


def test_reading_ends_although_the_last_offsets_hold_no_committed_message(reader):
    assert values(reader.to_end()) == list(range(30))


@pytest.mark.parametrize("count", [0, 1, 15, 100])
def test_the_last_messages_are_found_behind_aborted_ones(reader, deployment, count):
    assert values(reader.last(count)) == list(range(30))[max(30 - count, 0) :]
    deployment.produce("verdicts", [30])
    assert values(wait_for(lambda: reader.poll(1))) == [30]


def test_what_was_fetched_past_an_end_is_not_lost(reader):
    assert values(reader.between(0, 2, 5)) == [2, 3, 4]
    assert values(reader.to_end()) == list(range(5, 30))


def test_a_missing_topic_is_named_and_not_created(deployment):
    with pytest.raises(StreamidsError, match=f"no topic {deployment.topic('alerts')}"):
        TopicReader(deployment.settings, deployment.topic("alerts"))
    assert deployment.partitions("alerts") == []
