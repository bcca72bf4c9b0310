"""Steps that the worker's tests share."""

from confluent_kafka import OFFSET_END, ConsumerGroupTopicPartitions, Producer, TopicPartition

from tests.apache_kafka.deployment import wait_for

FAST = ("--detector", "ae-sat")


def _fast(options):
    return options if "--detector" in options else (*FAST, *options)


def drain(deployment, *options, **how):
    return deployment.run("worker", "--until-end", *_fast(options), **how)


def start(deployment, *options):
    return deployment.start("worker", *_fast(options))


def await_verdicts(deployment, count):
    wait_for(lambda: deployment.partitions("verdicts") and len(deployment.messages("verdicts")) >= count, 180)


def await_log(worker, text, times=1):
    wait_for(lambda: worker.log.read_text().count(text) >= times, 180)


def column(deployment, name, partition=0):
    return [verdict[name] for verdict in deployment.read("verdicts") if verdict["partition"] == partition]


def delete_records(deployment, name, before=OFFSET_END):
    for deletion in deployment.admin.delete_records(
        [TopicPartition(deployment.topic(name), 0, before)]
    ).values():
        deletion.result()


def set_offset(deployment, offset):
    place = TopicPartition(deployment.topic("flows"), 0, offset)
    change = ConsumerGroupTopicPartitions(deployment.prefix, [place])
    (result,) = (
        deployment.admin.alter_consumer_group_offsets([change])[deployment.prefix].result().topic_partitions
    )
    assert result.error is None


def expire_offsets(deployment):
    """Kafka deletes a group only once its members have timed out."""
    group = deployment.prefix
    wait_for(lambda: not deployment.admin.delete_consumer_groups([group])[group].exception())


def transactional_producer(deployment):
    producer = Producer(
        {"bootstrap.servers": deployment.address, "transactional.id": deployment.topic("test")}
    )
    producer.init_transactions(60)
    return producer
