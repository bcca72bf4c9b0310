import random
from contextlib import closing

from tests.apache_kafka.deployment import Deployment
from tests.faults.audit import audit
from tests.faults.chaos import FAULTS, Chaos

OPTIONS = ("--detector", "adaptive")


def test_no_flow_is_lost_doubled_or_scored_differently_through_every_kind_of_fault(new_broker, tmp_path):
    with new_broker() as broker, closing(Deployment(broker.address, tmp_path)) as deployment:
        faults = random.Random(1).sample(FAULTS, len(FAULTS))
        Chaos(deployment, broker, 1, OPTIONS).run(faults, rate=300)
        result = audit(deployment, OPTIONS)
    assert result.passed, result
    assert min(result.verdicts, result.rejects, result.skips) > 0


def test_the_suite_fails_with_transactions_off(deployment):
    chaos = Chaos(deployment, None, 1, OPTIONS, module="tests.faults.without_transactions")
    chaos.run(["kill_in_transaction"] * 2, rate=300)
    result = audit(deployment, OPTIONS)
    assert result.doubled > 0
    assert not result.passed
