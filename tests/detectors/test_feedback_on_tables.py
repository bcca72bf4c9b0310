"""A synthetic table's nightly job raises an alert, which an analyst labels long after it has ended."""

from functools import cache

import numpy as np
import orjson
import pytest

from streamids.evaluation.run import FileRun
from streamids.formats.messages import MessageParser
from streamids.formats.records import ATTACK, BENIGN
from streamids.formats.settings import FormatSettings
from streamids.pipeline.settings import StreamSettings
from streamids.pipeline.stream import Stream

SETTINGS = StreamSettings(formats=FormatSettings(format="table"))
DAY, NIGHT = (0.5, 0.3, 0.2, 0), (0.1, 0, 0, 0.9)
FEATURES = 16
SERVICES = np.random.default_rng(0).normal(8, 1, (4, FEATURES))


def traffic(size, seed, shares, spread=0.2):
    """Each record's service and numbers."""
    random = np.random.default_rng(seed)
    service = random.choice(4, size, p=shares)
    numbers = np.expm1(SERVICES[service] + spread * random.normal(size=(size, FEATURES)))
    return list(
        zip(np.array(["dns", "web", "mail", "backup"])[service].tolist(), numbers.tolist(), strict=True)
    )


def messages(rows, labelled=0):
    return [
        orjson.dumps(
            {"service": service, "label": "benign" if place < labelled and service != "backup" else None}
            | {f"x{n}": value for n, value in enumerate(numbers)}
        )
        for place, (service, numbers) in enumerate(rows)
    ]


@cache
def next_morning(labelled):
    """The stream, and the samples of the night's alert."""
    rows = traffic(15_000, 0, DAY) + traffic(3000, 1, NIGHT) + traffic(5000, 2, DAY)
    run = FileRun(SETTINGS)
    run.process(MessageParser(SETTINGS.formats).parse(messages(rows, labelled)))
    run.finish()
    return run.stream.dump(), max(run.alerts.values(), key=lambda alert: alert["flows"])["samples"]


def flagged_after(*labels, labelled=0):
    """The shares flagged of the next night's records, and of an attack."""
    snapshot, samples = next_morning(labelled)
    stream = Stream(SETTINGS, "file", 0)
    stream.restore(snapshot)
    for label in labels:
        taught = {"label": label, "attack_class": None}
        verdict = {"anomaly": True, "warming_up": False}
        stream.teach(
            [
                {"id": each["id"], "example": each["example"], "verdict": verdict | {"score": each["score"]}}
                | taught
                for each in samples
            ]
        )
    later = (
        messages(rows) for rows in (traffic(3000, 3, NIGHT), traffic(3000, 4, (0.4, 0.3, 0.3, 0), spread=1))
    )
    return [stream.consume(values, np.arange(len(values))).verdicts["anomaly"].mean() for values in later]


@pytest.mark.parametrize("labelled", [0, 60], ids=["no other labels", "a trusted classifier"])
def test_marking_the_alert_stops_its_recurrences_and_no_attack(labelled):
    night, attack = flagged_after(labelled=labelled)
    night_after, attack_after = flagged_after(BENIGN, labelled=labelled)
    assert min(night, attack) > 0.3
    assert night_after <= 0.1 * night
    assert attack_after >= 0.8 * attack


def test_correcting_the_label_undoes_it():
    assert flagged_after(BENIGN, ATTACK)[0] >= flagged_after()[0]
