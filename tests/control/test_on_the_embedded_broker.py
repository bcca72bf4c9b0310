from streamids.kafka.embedded import embedded_broker
from streamids.synthetic.scenarios import quiet
from tests.apache_kafka.deployment import Deployment
from tests.control.site import Site


def test_the_demo_broker_carries_labels_and_model_commands(tmp_path):
    with embedded_broker() as address:
        site = Site(Deployment(address, tmp_path))
        site.start()
        try:
            verdict = site.feed(quiet(300))[7]
            assert "learns from 1 flow" in site.run("label", verdict["id"], "attack").stdout
            assert site.lessons()[0]["verdict"]["score"] == verdict["score"]
            assert "in effect" in site.run("model", "freeze").stdout
        finally:
            site.worker.kill()
