import subprocess
import sys

import orjson
import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from tests.apache_kafka.deployment import wait_for
from tests.schemas import validator
from tests.worker.driving import (
    FAST,
    await_verdicts,
    column,
    delete_records,
    drain,
    expire_offsets,
    set_offset,
    start,
)
from tests.worker.traffic import flows, undisturbed_scores


@pytest.fixture
def trained(deployment):
    """A deployment that has answered 1,050 flows, and so stopped in the middle of a chunk."""
    deployment.create("flows")
    deployment.produce("flows", flows(1050))
    drain(deployment)
    return deployment


def assert_undisturbed(deployment, count):
    assert column(deployment, "offset") == list(range(count))
    assert column(deployment, "score") == pytest.approx(undisturbed_scores(flows(count)), abs=1e-6)


def set_policy(deployment, **config):
    entries = [
        ConfigEntry(name.replace("_", "."), value, incremental_operation=AlterConfigOpType.SET)
        for name, value in config.items()
    ]
    resource = ConfigResource("topic", deployment.topic("state"), incremental_configs=entries)
    deployment.admin.incremental_alter_configs([resource])[resource].result()
    wait_for(
        lambda: all(
            deployment.admin.describe_configs([resource])[resource].result()[entry.name].value == entry.value
            for entry in entries
        )
    )


def rewrite_state(deployment, change):
    """Empty the state topic and write it again, as a copy to another cluster would, at other offsets."""
    messages = deployment.messages("state")
    set_policy(deployment, cleanup_policy="delete")
    delete_records(deployment, "state")
    set_policy(deployment, cleanup_policy="compact")
    producer = Producer({"bootstrap.servers": deployment.address})
    for message in messages:
        if value := change(message.key().decode(), message.value()):
            producer.produce(deployment.topic("state"), value, message.key(), partition=0)
    assert producer.flush(30) == 0


def test_a_killed_worker_is_caught_up_from_the_input_without_a_second_answer(deployment):
    deployment.create("flows")
    deployment.produce("flows", flows(1050))
    worker = start(deployment, "--session-timeout", 6)
    await_verdicts(deployment, 1050)
    worker.kill()
    deployment.produce("flows", flows(500, 1050))
    assert "resuming at offset 1050 from snapshot 1, taken at offset 0" in drain(deployment).stderr
    assert_undisturbed(deployment, 1550)
    windows = [metrics["verdicts"] for metrics in deployment.read("metrics")]
    assert windows == sorted(windows)


def run_patched(deployment, patch, *options):
    """A worker whose code has a fault."""
    code = f"from streamids.cli.runtime import configure\nconfigure()\n{patch}\n"
    code += "from streamids.cli.main import main\nmain()"
    command = [sys.executable, "-c", code, "worker", "--until-end", *FAST, *options]
    return subprocess.run(command, env=deployment.environment, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize(
    "fault", ["Alerting.restore = fail", "Alerting.restore = lambda self, _: spoil(self)"]
)
def test_any_fault_in_a_restored_state_is_named_and_cured_by_a_reset(trained, fault):
    patch = f"""
from streamids.worker.alert import Alerting
def fail(*_):
    raise KeyError("alert-1")
def spoil(task):
    task.tick = fail
{fault}
"""
    refusal = run_patched(trained, patch)
    assert refusal.returncode == 1
    assert "KeyError('alert-1')" in refusal.stderr
    assert "--reset-models" in refusal.stderr
    assert "Traceback" not in refusal.stderr
    trained.produce("flows", flows(100, 1050))
    assert run_patched(trained, patch, "--reset-models").returncode == 0
    assert_undisturbed(trained, 1150)


def test_code_that_raises_halfway_through_a_chunk_skips_no_offset(trained):
    trained.produce("flows", flows(500, 1050))
    broken = """
from dataclasses import replace
from streamids.worker.detect import Detect
publish = Detect.publish
def fail(self, output, batch, outbox):
    publish(self, replace(output, verdicts=output.verdicts.head(25)), batch, outbox)
    raise RuntimeError("halfway")
Detect.publish = fail
"""
    crash = run_patched(trained, broken)
    assert crash.returncode == 1
    assert "RuntimeError: halfway" in crash.stderr
    assert len(trained.messages("verdicts")) == 1050
    drain(trained)
    assert_undisturbed(trained, 1550)


def test_an_emptied_state_topic_stops_the_worker_until_a_reset_is_asked_for(trained):
    rewrite_state(trained, lambda key, value: None if key.startswith("detect") else value)
    trained.produce("flows", flows(100, 1050))
    refusal = drain(trained, check=False)
    assert refusal.returncode == 1
    assert f"missing from {trained.topic('state')}" in refusal.stderr
    assert "--reset-models" in refusal.stderr
    assert len(trained.messages("verdicts")) == 1050
    assert "Resetting it" in drain(trained, "--reset-models").stderr
    assert column(trained, "offset") == list(range(1150))
    assert column(trained, "warming_up")[1049:1051] == [False, True]


@pytest.mark.parametrize(
    ("suffix", "damage", "cause"),
    [
        ("/2/0", lambda value: value[:-1] + b"?", "parts are missing or corrupt"),
        ("/0/2", lambda value: value.replace(b'"offset":1050', b'"offset":1000'), "manifest is corrupt"),
        ("/0/2", lambda value: orjson.dumps({"version": 2}), "a newer streamids wrote it"),
    ],
)
def test_a_damaged_or_newer_snapshot_stops_the_start_and_says_what_to_do(trained, suffix, damage, cause):
    def change(key, value):
        return damage(value) if key.startswith("detect") and key.endswith(suffix) else value

    rewrite_state(trained, change)
    refusal = drain(trained, check=False)
    assert refusal.returncode == 1
    assert cause in refusal.stderr
    assert "--reset-models" in refusal.stderr
    assert "Traceback" not in refusal.stderr


def test_another_detector_is_refused_and_the_model_survives_that_and_a_move_of_the_state(trained):
    refusal = drain(trained, "--detector", "ae-natd", check=False)
    assert refusal.returncode == 1
    assert "use --detector ae-sat" in refusal.stderr
    rewrite_state(trained, lambda _key, value: value)
    trained.produce("flows", flows(300, 1050))
    drain(trained)
    assert_undisturbed(trained, 1350)


def test_recovery_reads_a_state_topic_that_kafka_has_compacted(deployment):
    eager = {"cleanup.policy": "compact", "segment.ms": "50", "min.cleanable.dirty.ratio": "0"}
    deployment.create("state", config=eager)
    deployment.create("flows")
    deployment.produce("flows", flows(3000))
    drain(deployment, "--batch-records", 150, "--snapshot-records", 100)

    def was_compacted():
        keys = [message.key() for message in deployment.messages("state") if message.value()]
        return f"detect/{deployment.topic('flows')}/0/5".encode() not in keys

    wait_for(was_compacted, 120, every=2)
    deployment.produce("flows", flows(300, 3000))
    drain(deployment)
    assert_undisturbed(deployment, 3300)


def test_input_deleted_before_it_was_read_is_reported_once_with_its_range(trained):
    trained.produce("flows", flows(500, 1050))
    delete_records(trained, "flows", 1300)
    assert "offsets 1050 to 1299 were deleted" in drain(trained).stderr
    drain(trained)
    (report,) = trained.read("rejects")
    validator("rejects").validate(report)
    assert (report["offset"], report["last_offset"]) == (1050, 1299)
    assert column(trained, "offset") == [*range(1050), *range(1300, 1550)]
    assert not column(trained, "warming_up")[1050]


def test_a_group_whose_offsets_expired_goes_on_from_its_snapshot(trained):
    expire_offsets(trained)
    trained.produce("flows", flows(300, 1050))
    drain(trained)
    assert_undisturbed(trained, 1350)


def test_offsets_set_by_hand_are_obeyed_and_keep_the_model(trained):
    trained.produce("flows", flows(500, 1050))
    set_offset(trained, 9000)
    assert "--reset-offsets" in drain(trained, check=False).stderr
    set_offset(trained, 1400)
    drain(trained)
    kept = flows(1050) + flows(150, 1400)
    assert column(trained, "offset") == [*range(1050), *range(1400, 1550)]
    assert column(trained, "score") == pytest.approx(undisturbed_scores(kept), abs=1e-6)
