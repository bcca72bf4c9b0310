import pytest
from pydantic import ValidationError

from streamids.alerts.settings import AlertSettings
from tests.alerts.traffic import Deployment, finding, flow, listing, withdrawal
from tests.schemas import validator


def test_a_finding_is_an_alert_whose_id_follows_from_its_key():
    found = finding(peer="evil.example", names=listing("c2.evil.example"))
    [alert] = Deployment().tell(found).messages
    validator("alerts").validate(alert)
    assert (alert["kind"], alert["severity"], alert["evidence"]) == ("beacon", "high", {"calls": 60})
    assert alert["names"]["top"][0]["value"] == "c2.evil.example"
    assert Deployment().tell(found | {"flows": 99}).messages[0]["id"] == alert["id"]


def test_a_repeated_finding_publishes_nothing():
    run = Deployment(alert_update_seconds=0).tell(finding())
    run.restart()
    assert len(run.tell(finding()).wait(60).messages) == 1


def test_a_finding_s_risk_may_fall_and_a_withdrawal_ends_it():
    run = Deployment().tell(finding()).tell(finding(risk=45)).tell(withdrawal(finding()))
    assert [(each["severity"], each["status"]) for each in run.messages] == [
        ("high", "open"),
        ("medium", "open"),
        ("low", "closed"),
    ]
    assert run.messages[-1]["summary"].startswith("Withdrawn")
    assert run.tell(finding()).published()[0]["ended"] is None
    assert Deployment().tell(withdrawal(finding())).messages == []


def test_alerts_name_their_site_and_topics():
    [alert] = Deployment(site=["flows=paris", "rome"]).feed([flow()]).messages
    assert (alert["site"], alert["topics"]) == ("paris", ["flows"])
    assert AlertSettings(site=["flows=paris", "rome"]).site_of("file") == "rome"
    assert AlertSettings().site_of("flows") is None


@pytest.mark.parametrize("sites", [["a", "b"], ["t=a", "t=b"], ["t="], ["=a"], ["a\x1b"]])
def test_an_unclear_site_is_refused(sites):
    with pytest.raises(ValidationError):
        AlertSettings(site=sites)
