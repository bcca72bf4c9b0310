"""A worker on topics that are not JSON."""

from tests.apache_kafka.deployment import wait_for
from tests.formats import encoders, writers
from tests.formats.schema_registry import as_protobuf, in_avro, in_protobuf, stand_in
from tests.worker.driving import await_log, await_verdicts, column, start

FLOWS = writers.made_up_flows(300)


def test_a_registry_that_is_down_delays_input_and_rejects_none(deployment):
    deployment.create("flows")
    records = list(map(encoders.zeek, FLOWS))
    with stand_in() as registry:
        before = [*in_avro(registry.url, records[:100]), *map(encoders.goflow2, FLOWS[100:200])]
        during = in_protobuf(registry.url, as_protobuf(records[200:]))
        deployment.produce("flows", before)
        worker = start(deployment, "--schema-registry", registry.url)
        await_verdicts(deployment, 200)

        registry.failure, asked = 503, registry.requests
        deployment.produce("flows", during)
        await_log(worker, "HTTP 503")
        wait_for(lambda: registry.requests > asked + 3, 180)
        assert len(deployment.messages("verdicts")) == 200

        registry.failure = None
        await_verdicts(deployment, 300)
    assert column(deployment, "offset") == list(range(300))
    assert column(deployment, "sensor_id")[200:] == [record["uid"] for record in records[200:]]
    assert deployment.read("rejects") == []
