"""The ceiling: consume, `orjson.loads`, produce one small message, with the worker's client settings."""

import gc
import sys
import time
from itertools import repeat

import orjson
from confluent_kafka import Consumer, Producer

from streamids.kafka import source, transactions

address, topic, prefix = sys.argv[1:]
reading = {"group.id": prefix, "enable.auto.commit": False, "fetch.queue.backoff.ms": 5}
reading |= {"auto.offset.reset": "earliest", "enable.partition.eof": False}
consumer = Consumer({"bootstrap.servers": address, **source.PROPERTIES, **reading})
producer = Producer({"bootstrap.servers": address, **transactions.PROPERTIES, "transactional.id": prefix})
producer.init_transactions()
consumer.subscribe([topic])
gc.disable()
while True:
    producer.begin_transaction()
    deadline = time.monotonic() + 0.1
    while time.monotonic() < deadline:
        answers = [
            orjson.dumps({"offset": message.offset(), "fields": len(orjson.loads(message.value()))})
            for message in consumer.consume(2000, 0.05)
        ]
        list(map(producer.produce, repeat(f"{prefix}.verdicts"), answers, repeat(None), repeat(0)))
        producer.poll(0)
    positions = consumer.position(consumer.assignment())
    producer.send_offsets_to_transaction(positions, consumer.consumer_group_metadata())
    producer.commit_transaction()
