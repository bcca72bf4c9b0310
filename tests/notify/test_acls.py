from tests.apache_kafka.deployment import wait_for
from tests.kafka.conftest import secured_broker  # noqa: F401
from tests.kafka.test_acls import acting_as, deployment  # noqa: F401
from tests.notify.receivers import Web, alert


def test_the_documented_role_is_enough_and_a_lesser_one_sends_nothing(deployment, own):  # noqa: F811
    web = own(Web()).start()
    with acting_as("worker", deployment):
        deployment.run("topics")
    deployment.produce("alerts", [alert(1)])
    with acting_as("analyst", deployment):
        refused = deployment.run("notify", "--to", web.url, "--until-end", check=False)
    assert "lacks an ACL" in refused.stderr
    assert not web.taken
    with acting_as("notifier", deployment):
        deployment.start("notify", "--to", web.url, "--stopped-seconds=0")
        wait_for(lambda: len(web.taken) >= 2)
    assert web.told() == [("1", "high")]
    assert any("no-worker" in document.get("causes", ()) for document in web.taken)
