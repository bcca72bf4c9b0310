from contextlib import closing
from dataclasses import replace

from tests.apache_kafka.deployment import Deployment
from tests.faults import audit, chaos
from tests.faults.evidence import gather

FAULTS = ("kill_notifier", "kill_in_transaction", "kill_transaction_coordinator", "pause_in_transaction")


def struck(cluster, folder, faults, **options):
    with closing(Deployment(cluster.address, folder)) as deployment:
        return gather(deployment, chaos.run(cluster, deployment, faults, seed=1, rate=60, **options))


def test_nothing_is_lost_doubled_or_changed_by_faults_and_the_audit_would_see_it(cluster, tmp_path):
    evidence = struck(cluster, tmp_path, FAULTS)
    errors = audit.errors(evidence)
    assert not any(errors.values()), errors
    assert all(audit.totals(evidence).values()), audit.totals(evidence)
    damages = dict(damaged(evidence))
    assert damages.keys() == errors.keys()
    for error, damage in damages.items():
        assert audit.errors(replace(evidence, **damage))[error], error


def damaged(evidence):
    """For each kind of error, a change to the evidence that amounts to it."""
    first, *rest = evidence.answers
    yield "partitions with lost messages", {"answers": rest}
    yield "doubled answers", {"answers": [first, first, *rest]}
    yield "partitions out of order", {"answers": [*rest, first]}
    yield (
        "miscounted partitions",
        {"metrics": evidence.metrics | {0: evidence.metrics[0] | {"rejected": 0.5}}},
    )
    rescored = first._replace(verdict=(first.verdict[0] + 1e-3, *first.verdict[1:]))
    yield "changed verdicts", {"answers": [rescored, *rest]}

    of_flows = next(each for each in evidence.summaries if each["type"] == "flows")
    yield "partitions with lost or doubled anomalies", {"summaries": [*evidence.summaries, of_flows]}
    riskier = [each | {"risk": each.get("risk", 0) + 1} for each in evidence.summaries]
    yield "findings unlike an undisturbed run's", {"summaries": riskier}

    def each_alert(change):
        return {"alerts": [alert | change(alert) for alert in evidence.alerts]}

    yield "alerts with lost or doubled updates", {"alerts": [*evidence.alerts, evidence.alerts[-1]]}
    yield "findings unlike scan's", each_alert(lambda alert: {"flows": alert["flows"] + 1})
    yield "alerts unlike an undisturbed stage's", each_alert(lambda alert: {"risk": alert["risk"] + 1})
    yield "lost allow rules", each_alert(lambda _: {"ended": None})

    running, new = evidence.consoles
    forgetful = {name: alert | {"history": alert["history"][1:]} for name, alert in new.items()}
    yield "alerts with lost triage", {"consoles": [running, forgetful]}

    last = evidence.told[-1]
    yield "lost notifications", {"told": evidence.told[:1]}
    yield "notifications repeated without cause", {"told": [*evidence.told, last]}
    yield "notifications of no alert", {"told": [last._replace(alerts=[("alert-0", "high")])]}


def test_the_suite_fails_with_transactions_off(cluster, tmp_path):
    evidence = struck(cluster, tmp_path, ["kill_in_transaction"], module="tests.faults.without_transactions")
    assert audit.errors(evidence)["doubled answers"]
