import base64
import math
import signal

import orjson
from confluent_kafka import Producer
from confluent_kafka.admin import NewPartitions

from tests.apache_kafka.deployment import wait_for
from tests.worker.driving import await_log, await_verdicts, column, drain, start, transactional_producer
from tests.worker.traffic import NOT_A_FLOW, flows, undisturbed_scores


def changed(**fields):
    """A good flow, with these fields given as raw JSON or, if None, left out."""
    flow = orjson.loads(flows(1)[0])
    flow |= {name: value and orjson.Fragment(value) for name, value in fields.items()}
    return orjson.dumps({name: value for name, value in flow.items() if value is not None})


def test_unusable_messages_are_rejected_with_their_bytes_and_never_reach_the_model(deployment):
    bad = [
        None,
        b"",
        b"not JSON",
        b"\xff\xfe" + flows(1)[0],
        b"[" * 100_000,
        b'{"a":' * 50_000 + b"1" + b"}" * 50_000,
        changed(duration=b"NaN"),
        changed(duration=b"Infinity"),
        changed(duration=b"1e308"),
        changed(orig_pkts=b"-5"),
        changed(orig_pkts=b'"many"'),
        changed(orig_pkts=b"[1]"),
        changed(**{"id.orig_h": None, "id.resp_h": None}),
        b"\x00\xff" * 499_000,
    ]
    good = flows(100 * len(bad))
    mixed = [value for index, spoilt in enumerate(bad) for value in (*good[100 * index :][:100], spoilt)]
    deployment.create("flows")
    deployment.produce("flows", [*mixed, NOT_A_FLOW])
    drain(deployment)
    rejects = deployment.read("rejects")
    assert [reject["offset"] for reject in rejects] == list(range(100, len(mixed), 101))
    for reject, value in zip(rejects, bad, strict=True):
        kept = base64.b64decode(reject["bytes"] or "")
        assert (value or b"").startswith(kept)
        assert reject["truncated"] == (len(kept) < len(value or b""))
    assert rejects[-1]["truncated"]
    assert max(map(abs, map(float.__sub__, column(deployment, "score"), undisturbed_scores(good)))) < 1e-6
    last = deployment.read("metrics")[-1]
    assert (last["verdicts"], last["rejected"], last["skipped"], last["lag"]) == (len(good), len(bad), 1, 0)


def test_no_field_is_long_enough_to_make_an_output_that_kafka_refuses(deployment):
    deployment.create("flows", config={"max.message.bytes": str(10 << 20)})
    deployment.produce("flows", flows(1500))
    huge = orjson.dumps("\x01é" * 400_000)
    names = ("uid", "service", "conn_state", "proto", "history", "detailed-label", "id.orig_h")
    producer = Producer({"bootstrap.servers": deployment.address, "message.max.bytes": 10 << 20})
    for name in names:
        flow = changed(**{name: huge}, orig_ip_bytes=b"900000000000", label=b'"Malicious"')
        producer.produce(deployment.topic("flows"), flow)
    assert producer.flush(60) == 0
    drain(deployment)
    assert len(deployment.messages("verdicts")) + len(deployment.messages("rejects")) == 1500 + len(names)


def test_a_million_distinct_categories_leave_the_snapshot_small(deployment):
    head, tail = changed(service=b'"@"').split(b"@")
    deployment.create("flows")
    deployment.produce("flows", (b"%b%d%b" % (head, number, tail) for number in range(1_000_000)))
    drain(deployment, "--publish-verdicts", "anomalies")
    last = deployment.read("metrics")[-1]
    assert last["verdicts"] == 1_000_000
    assert max(len(message.value() or b"") for message in deployment.messages("state")) < 500_000
    assert all(
        verdict["anomaly"] and math.isfinite(verdict["score"]) for verdict in deployment.read("verdicts")
    )


def test_transactional_input_is_read_past_its_markers_and_aborted_messages(deployment):
    deployment.create("flows")
    producer = transactional_producer(deployment)
    for number, kept in enumerate([True, False, True, False]):
        producer.begin_transaction()
        for flow in flows(150, 150 * number):
            producer.produce(deployment.topic("flows"), flow)
        producer.flush()
        producer.commit_transaction() if kept else producer.abort_transaction()
    drain(deployment)
    assert column(deployment, "offset") == [*range(150), *range(302, 452)]
    assert "deleted" not in drain(deployment).stderr
    assert len(deployment.messages("verdicts")) == 300


def test_a_new_group_from_latest_loses_nothing_of_a_partition_added_later(deployment):
    for name in ("east", "west"):
        deployment.create(name)
        deployment.produce(name, flows(100))
    options = ("--from", "latest", "--topic", deployment.topic("east"), "--topic", deployment.topic("west"))
    worker = start(deployment, *options)
    await_log(worker, "starting afresh at offset 100", times=2)
    east = deployment.topic("east")
    deployment.admin.create_partitions([NewPartitions(east, 2)])[east].result()
    wait_for(lambda: len(deployment.partitions("east")) == 2)
    for name, partition in (("east", 0), ("east", 1), ("west", 0)):
        deployment.produce(name, flows(3), partition)
    await_verdicts(deployment, 9)
    expected = [(name, 0, 100 + n) for name in ("east", "west") for n in range(3)]
    expected += [("east", 1, n) for n in range(3)]
    ids = sorted(verdict["id"] for verdict in deployment.read("verdicts"))
    assert ids == sorted(f"{deployment.topic(name)}:{number}:{offset}" for name, number, offset in expected)
    # Three flows are too few for a metrics window, and the network then stays quiet.
    wait_for(lambda: len(deployment.messages("metrics")) == 3)
    assert not deployment.partitions("flows")


def test_sigusr1_finishes_the_input_and_the_alerts(deployment):
    deployment.create("flows")
    deployment.produce("flows", flows(30_000))
    worker = start(deployment, "--detector", "adaptive")
    await_log(worker, "starting afresh")
    worker.send_signal(signal.SIGUSR1)
    assert worker.wait(300) == 0
    assert len(deployment.messages("verdicts")) == 30_000
    latest = {message.key(): orjson.loads(message.value()) for message in deployment.messages("alerts")}
    assert latest
    assert all(key.decode() == alert["id"] and alert["status"] == "closed" for key, alert in latest.items())


def test_a_topic_that_is_missing_or_is_output_is_named(deployment):
    assert "There is no topic absent" in drain(deployment, "--topic", "absent", check=False).stderr
    looped = drain(deployment, "--topic", deployment.topic("verdicts"), check=False)
    assert "not a topic of flows" in looped.stderr
