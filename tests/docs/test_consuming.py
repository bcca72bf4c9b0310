import re
import subprocess
import sys
from pathlib import Path

import orjson
import yaml

from streamids.kafka.topics import PLANS
from streamids.synthetic import scenarios
from streamids.synthetic.zeek import zeek_lines
from tests.schemas import FOLDER, validator

PAGE = Path(__file__).parents[2] / "docs/consuming.md"


def test_the_documented_consumer_prints_a_workers_alert_and_every_topic_matches_its_schema(deployment):
    deployment.run("topics")
    deployment.produce("flows", [*zeek_lines(scenarios.flooded(15_000), labelled=False), b"junk"])
    deployment.run("worker", "--until-end")
    (code,) = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.S)
    with subprocess.Popen(
        [sys.executable, "-c", code], env=deployment.environment, stdout=subprocess.PIPE
    ) as consumer:
        line = consumer.stdout.readline().decode()
        consumer.kill()
    assert line in {f"{alert['severity']} {alert['summary']!a}\n" for alert in deployment.read("alerts")}

    for topic in (
        "flows",
        "verdicts",
        "alerts",
        "metrics",
        "rejects",
        "label-requests",
        "internal.summaries",
    ):
        messages = deployment.messages(topic)[:-1] if topic == "flows" else deployment.messages(topic)
        assert messages, topic
        for message in messages[:: len(messages) // 200 + 1]:
            validator(topic).validate(orjson.loads(message.value()))


def test_the_asyncapi_document_has_every_topic_with_its_key_order_and_schema():
    channels = yaml.safe_load((FOLDER / "asyncapi.yaml").read_text())["channels"]
    assert channels.keys() == PLANS.keys()
    for topic, channel in channels.items():
        message = channel["messages"]["message"]
        assert channel["x-ordering"]
        assert message["bindings"]["kafka"]["key"]["description"]
        assert orjson.loads((FOLDER / message["payload"]["$ref"]).read_bytes()) == validator(topic).schema
