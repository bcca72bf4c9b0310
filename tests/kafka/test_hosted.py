"""What hosted clusters ask for, on Apache Kafka with the stand-ins in tests/apache_kafka/plugins."""

import os
import time
from contextlib import closing

import pytest
from pydantic import ValidationError

from streamids.kafka import msk_iam
from streamids.kafka.clients import new_admin
from streamids.kafka.settings import KafkaSettings
from streamids.kafka.topics import DAY_MS, topic_configs
from tests.apache_kafka.deployment import Deployment, wait_for
from tests.worker.driving import drain
from tests.worker.traffic import flows


@pytest.mark.parametrize("policy", ["large-segments", "few-settings"])
def test_a_worker_starts_under_a_policy_and_keeps_the_settings_that_it_allows(
    secured_broker, tmp_path, policy
):
    with closing(Deployment(secured_broker.address, tmp_path, policy)) as deployment:
        deployment.create("flows")
        deployment.produce("flows", flows(10))
        assert "in place of segment.bytes" in drain(deployment).stderr
        assert len(deployment.messages("verdicts")) == 10
        state, alerts = deployment.topic("state"), deployment.topic("alerts")
        configs = topic_configs(deployment.settings, [state, alerts])
    assert configs[state]["cleanup.policy"] == "compact"
    assert (int(configs[state]["segment.ms"]) < DAY_MS) == (policy == "large-segments")
    assert int(configs[alerts]["retention.ms"]) == 30 * DAY_MS


def test_a_policy_against_compaction_is_quoted(secured_broker, tmp_path):
    with closing(Deployment(secured_broker.address, tmp_path, "no-compaction")) as deployment:
        refusal = deployment.run("topics", check=False)
        assert refusal.returncode == 1
        assert "cleanup.policy=compact is not allowed here" in refusal.stderr
        assert not deployment.partitions("state")


@pytest.fixture
def on_msk(secured_broker, tmp_path):
    with closing(Deployment(secured_broker.address, tmp_path)) as deployment:
        inherited = {name: value for name, value in deployment.environment.items() if "AWS" not in name}
        deployment.environment = inherited | {
            "STREAMIDS_BROKER": secured_broker.addresses["SASL_TLS"],
            "STREAMIDS_TLS_CA": str(secured_broker.security.ca),
            "STREAMIDS_SASL_MECHANISM": "aws_msk_iam",
            "STREAMIDS_AWS_REGION": "eu-west-1",
            # The signer must find these made-up credentials, or none.
            "AWS_ACCESS_KEY_ID": "MADEUPADMIN",
            "AWS_SECRET_ACCESS_KEY": "made-up-secret",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "BOTO_CONFIG": os.devnull,
        }
        yield deployment


def test_a_worker_logs_in_with_iam(on_msk):
    on_msk.create("flows")
    on_msk.produce("flows", flows(10))
    drain(on_msk)
    assert len(on_msk.messages("verdicts")) == 10


def test_refused_or_missing_aws_credentials_give_one_line(on_msk):
    on_msk.environment["AWS_ACCESS_KEY_ID"] = "MADEUPSTRANGER"
    (line,) = on_msk.run("topics", check=False).stderr.splitlines()
    assert "refused the token" in line
    del on_msk.environment["AWS_ACCESS_KEY_ID"], on_msk.environment["AWS_SECRET_ACCESS_KEY"]
    (line,) = on_msk.run("topics", check=False).stderr.splitlines()
    assert "found no AWS credentials" in line


def test_a_client_that_is_never_polled_renews_its_token(secured_broker, monkeypatch):
    asked = []
    monkeypatch.setattr(msk_iam, "_token", lambda *_: asked.append(1) or ("brief", time.time() + 2))
    address = secured_broker.addresses["SASL_TLS"]
    admin = new_admin(KafkaSettings(broker=address, sasl_mechanism="AWS_MSK_IAM", aws_region="eu-west-1"))
    wait_for(lambda: len(asked) > 3)
    del admin


@pytest.mark.parametrize(
    "host", ["b-1.ids.abc123.c2.kafka.eu-west-1", "boot-x.c1.kafka-serverless.eu-west-1"]
)
def test_the_region_comes_from_the_brokers_name(host):
    settings = KafkaSettings(broker=f"{host}.amazonaws.com:9098", sasl_mechanism="AWS_MSK_IAM")
    assert (settings.iam_region, settings.protocol) == ("eu-west-1", "sasl_ssl")


def test_oauthbearer_with_no_source_of_tokens_says_so():
    with pytest.raises(ValidationError, match="needs a source of tokens"):
        KafkaSettings(kafka_property={"security.protocol": "sasl_ssl", "sasl.mechanism": "OAUTHBEARER"})
