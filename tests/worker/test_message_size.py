import random

import numpy as np
import orjson
from confluent_kafka import Producer
from hypothesis import given
from hypothesis import strategies as st

from streamids.kafka.batches import Batch, Partition, split
from streamids.kafka.joining import joined
from streamids.kafka.message_size import shortened
from streamids.kafka.outbox import Outbox
from streamids.kafka.snapshots import Saved, write_snapshot
from streamids.kafka.topics import MESSAGE_BYTES
from tests.schemas import validator
from tests.worker.driving import drain

JSON = st.recursive(
    st.text(max_size=80) | st.integers(0, 9),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
)


@given(JSON)
def test_a_shortened_message_fits_and_keeps_its_fields(value):
    encoded = orjson.dumps({"id": "kept", "value": value})
    fitted = shortened(encoded, 100)
    if len(encoded) <= 100:
        assert fitted == encoded
    elif isinstance(value, list) or fitted:
        assert len(fitted) <= 100
        assert orjson.loads(fitted).keys() == {"id", "value"}


def test_nothing_in_an_outbox_is_too_large():
    outbox, long = Outbox({"state": 1}, ["summaries"]), "x" * 200_000
    outbox.send("summaries", {"text": 20 * long})
    outbox.send("alerts", {"samples": [long] * 8})
    outbox.send("requests", {"text": 20 * long})
    write_snapshot(outbox, "state", "detect", Partition("flows", 0), 0, Saved(b"", {"rules": [long] * 8}), ())
    assert max(len(value) for run in outbox.runs for value in run.values) < MESSAGE_BYTES
    assert [orjson.loads(*run.values) for run in outbox.runs if run.topic == "alerts"] == [
        {"samples": [long] * 4}
    ]
    assert outbox.counts["too_large"] == 2


def test_interleaved_parts_are_joined_wherever_a_batch_begins(deployment):
    deployment.create("summaries")
    topic, producer = deployment.topic("summaries"), Producer({"bootstrap.servers": deployment.address})
    wholes = [random.Random(seed).randbytes(2_000_000) for seed in (1, 2)]
    one, other = Outbox({}, [topic]), Outbox({}, [topic])
    for outbox, whole in zip((one, other), wholes, strict=True):
        outbox.send(topic, whole, partition=0)
    one.runs = [run for pair in zip(one.runs, other.runs, strict=True) for run in pair]
    one.send(topic, b"small")
    one.deliver(producer, producer.flush)
    messages = deployment.messages("summaries")
    for start in (0, 5):
        (batch,) = split(messages[start:], (topic,))
        result = joined(deployment.settings, batch)
        assert (result.values, result.offsets.tolist()) == ([*wholes, b"small"], [6, 7, 8])


def test_a_batch_that_has_all_the_parts_is_joined_without_kafka():
    whole, outbox = random.Random(0).randbytes(2_000_000), Outbox({}, ["summaries"])
    outbox.send("summaries", whole, partition=0)
    values = [value for run in outbox.runs for value in run.values]
    result = joined(None, Batch(Partition("summaries", 0), values, np.arange(len(values)), 0))
    assert (result.values, result.offsets.tolist()) == ([whole], [3])


def test_a_table_of_500_long_names_gets_its_verdicts_and_its_alert(deployment):
    generator, names = random.Random(0), [f"{number}_{'statistic_' * 25}" for number in range(500)]
    sizes = [1] * 1100 + [1000] * 40
    deployment.create("flows")
    deployment.produce(
        "flows", ({name: round(size * generator.random(), 2) for name in names} for size in sizes)
    )
    drain(deployment, "--format", "table", "--detector", "adaptive")
    assert len(deployment.messages("verdicts")) == len(sizes)
    assert max(len(message.value()) for message in deployment.messages("internal.summaries")) > 900_000
    alert = deployment.read("alerts")[-1]
    validator("alerts").validate(alert)
    assert alert["samples"]
