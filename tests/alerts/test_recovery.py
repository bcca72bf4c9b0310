"""The alert stage through rewinds, remade topics, evictions, restarts and lost state."""

import random
from collections import Counter

import orjson
import pytest

from streamids.alerts import held, identities
from streamids.alerts.grouping import Grouper
from streamids.pipeline import snapshot
from tests.alerts.traffic import (
    UNANSWERED,
    Deployment,
    address,
    finding,
    flow,
    inbound,
    listing,
    scan,
    withdrawal,
)
from tests.schemas import validator


def test_summaries_that_are_read_again_change_nothing():
    run = Deployment().feed(scan(), 30).feed(inbound(90, 1), 40, partition=1).wait(60)
    before = len(run.messages)
    run.restart()
    assert len(run.tell(*run.summaries[2:]).wait(60).messages) == before


@pytest.mark.parametrize("start", [-5000, 0, 5000])
def test_the_flows_of_a_topic_that_was_made_again_all_count(start):
    run = Deployment().feed(scan(), 50)
    run.offsets[0] = 0
    assert [alert["flows"] for alert in run.feed(scan(100, start=start), 50).final()] == [300]


def random_flows(draw, second):
    return [
        flow(
            second + n,
            src_ip=address(draw.randrange(15), 10),
            dst_ip=address(draw.randrange(40)),
            dst_port=draw.choice([443, 445, draw.randrange(30)]),
            direction=draw.choice(["outbound", "outbound", "internal", "inbound"]),
            **draw.choice([{}, UNANSWERED]),
        )
        for n in range(draw.choice([1, 5, 120]))
    ]


def random_finding(draw):
    kind, peer = draw.choice([("beacon", address(draw.randrange(3))), ("scan", None)])
    targets = listing(peer) if peer else listing(*map(address, range(20)))
    risk = draw.choice([20, 55, 55, 70])
    return finding(kind, address(draw.randrange(15), 10), peer, risk=risk, destinations=targets)


@pytest.mark.parametrize("seed", range(12))
def test_state_is_always_restorable_and_revisions_only_rise(monkeypatch, seed):
    draw, run, fed = random.Random(seed), Deployment(), 0
    monkeypatch.setattr(held, "MOST_LOW", draw.choice([3, 20]))
    monkeypatch.setattr(held, "MOST_SERIOUS", draw.choice([4, 30]))
    monkeypatch.setattr(identities, "_MOST_REMEMBERED", draw.choice([2, 100]))
    with_findings = seed % 3
    for step in range(40):
        match draw.choice(["flows", "flows", "found", "found", "withdrawn", "rewound", "remade", "reset"]):
            case "flows":
                rows = random_flows(draw, step * 3000)
                fed += len(rows)
                run.feed(rows, draw.choice([3, 50]), partition=draw.randrange(2))
            case "found" if with_findings:
                run.tell(*(random_finding(draw) for _ in range(draw.choice([1, 30]))))
            case "withdrawn" if with_findings:
                run.tell(*(withdrawal(random_finding(draw)) for _ in range(10)))
            case "rewound":
                run.messages += run.grouper.absorb(orjson.loads(orjson.dumps(run.summaries[-60:])), run.now)
            case "remade":
                run.offsets.clear()
            case "reset" if with_findings:
                run.grouper = Grouper(run.settings)
                run.grouper.resume_after(run.messages, run.wait(1).now)
        state = snapshot.encode(run.wait(draw.choice([1, 11, 2000])).grouper.dump())
        if draw.random() < 0.5:
            run.grouper = Grouper(run.settings)
            run.grouper.restore(snapshot.decode(state))
            assert snapshot.encode(run.grouper.dump()) == state
    run.final()
    revisions = Counter()
    for message in run.messages:
        assert message["revision"] > revisions[message["id"]]
        revisions[message["id"]] = message["revision"]
    for message in draw.sample(run.messages, 10):
        validator("alerts").validate(message)
    if not with_findings:
        assert sum({alert["id"]: alert["flows"] for alert in run.messages}.values()) == fed
