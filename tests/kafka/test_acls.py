"""The ACLs in the docs are enough, and a missing one is named."""

import re
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from streamids.synthetic.scenarios import quiet
from streamids.synthetic.zeek import write_zeek
from tests.apache_kafka.deployment import Deployment, wait_for

PAGE = Path(__file__).parents[2] / "docs" / "kafka.md"
USER = "User:limited"


def documented(role, prefix):
    for resource, name, operations in re.findall(
        rf"\| {role} \| ([a-z ]+) \| `(.+)` \| (.+) \|", PAGE.read_text()
    ):
        for operation in operations.split(", "):
            yield AclBinding(
                ResourceType[resource.upper().replace(" ", "_")],
                name.replace("PREFIX", prefix).rstrip("*"),
                ResourcePatternType.PREFIXED if name.endswith("*") else ResourcePatternType.LITERAL,
                USER,
                "*",
                AclOperation[re.sub(r"\B([A-Z])", r"_\1", operation).upper()],
                AclPermissionType.ALLOW,
            )


@contextmanager
def acting_as(role, deployment, without=None):
    admin = deployment.admin
    bindings = [each for each in documented(role, deployment.prefix) if each.restype != without]
    granted = AclBindingFilter(
        ResourceType.ANY, None, ResourcePatternType.ANY, USER, None, AclOperation.ANY, AclPermissionType.ANY
    )
    admin.create_acls(bindings)
    wait_for(lambda: len(admin.describe_acls(granted).result()) == len(bindings))
    try:
        yield
    finally:
        admin.delete_acls([granted])
        wait_for(lambda: not admin.describe_acls(granted).result())


@pytest.fixture
def deployment(secured_broker, tmp_path):
    with closing(Deployment(secured_broker.address, tmp_path)) as fresh:
        fresh.environment |= {
            "STREAMIDS_BROKER": secured_broker.addresses["SASL_TLS"],
            "STREAMIDS_TLS_CA": str(secured_broker.security.ca),
            "STREAMIDS_SASL_USERNAME": "limited",
            "STREAMIDS_SASL_PASSWORD": secured_broker.security.password,
        }
        yield fresh


def test_each_role_can_do_its_work_over_scram_and_tls(deployment, tmp_path):
    run, log, model = deployment.run, tmp_path / "conn.log", tmp_path / "model"
    write_zeek(quiet(300), log)
    with acting_as("worker", deployment):
        run("topics")
    with acting_as("sensor", deployment):
        run("replay", log)
    with acting_as("analyst", deployment):
        run("label", f"{deployment.topic('flows')}:0:7", "attack")
    with acting_as("worker", deployment):
        run("worker", "--until-end")
    with acting_as("analyst", deployment):
        assert len(run("tail", "verdicts", "--json", "--until-end").stdout.splitlines()) == 300
        run("host", "10.0.0.1")
        assert "1 taught" in run("model", "show").stdout
        assert "lacks an ACL" in run("model", "freeze", check=False).stderr
    with acting_as("operator", deployment):
        run("model", "export", model)
        run("model", "import", model)
        run("allow", "add", "--port", 22)
    assert [event["kind"] for event in deployment.read("internal.control")] == ["lesson", "import", "allow"]


@pytest.mark.parametrize("resource", ["TOPIC", "GROUP", "TRANSACTIONAL_ID"])
def test_a_worker_that_lacks_an_acl_says_so_and_exits(deployment, secured_broker, resource):
    with acting_as("worker", deployment, without=ResourceType[resource]):
        done = deployment.run("worker", check=False, timeout=120)
    assert done.returncode == 1
    assert "lacks an ACL" in done.stderr.splitlines()[-1]
    assert secured_broker.security.password not in done.stderr
