from hypothesis import given
from hypothesis import strategies as st

from streamids.alerts.assessment import SEVERITIES
from streamids.notify.backlog import DIGEST_SECONDS, STORM_ALERTS, STORM_SECONDS, Backlog
from tests.notify.receivers import alert


def send(backlog, now=0.0, hurry=False):
    backlog.settle(due := backlog.due(now, hurry), now)
    return [(owed.alert["id"], owed.alert["severity"]) for owed in due]


def holding(*alerts):
    backlog = Backlog("medium", {})
    for offset, each in enumerate(alerts):
        backlog.add(each, 0, offset)
    return backlog


UPDATES = st.builds(alert, st.integers(0, 30), st.sampled_from([*SEVERITIES]))


@given(st.lists(UPDATES | st.sampled_from(["send", "restart"]), min_size=30, max_size=150))
def test_each_alert_is_told_in_rising_severity_up_to_its_highest_however_restarts_fall(steps):
    topic, told, sent = [], {}, []
    backlog = Backlog("medium", told)
    for step in steps:
        if step == "send":
            sent += send(backlog)
        elif step == "restart":
            start, backlog = backlog.restart_offsets({0: len(topic)})[0], Backlog("medium", told)
            for offset in range(start, len(topic)):
                backlog.add(topic[offset], 0, offset)
        else:
            backlog.add(step, 0, len(topic))
            topic.append(step)
    while backlog:
        sent += send(backlog, hurry=True)
    for name in {each["id"] for each in topic}:
        risks = [SEVERITIES[severity] for each, severity in sent if each == name]
        highest = max(each["risk"] for each in topic if each["id"] == name)
        assert risks == sorted(set(risks))
        assert risks[-1:] == ([highest] if highest else [])


def test_an_alert_that_ends_before_it_is_told_is_not_told():
    assert not holding(alert(1), alert(1, "low", ended="It was allowed."))


def test_a_storm_gives_spaced_digests_and_then_passes():
    backlog = holding(*map(alert, range(STORM_ALERTS + 1)))
    assert len(send(backlog)) == STORM_ALERTS + 1
    for now, expected in ((DIGEST_SECONDS, 2), (DIGEST_SECONDS + STORM_SECONDS, 1)):
        backlog.add(alert(f"a{now}"), 0, 99)
        backlog.add(alert(f"b{now}"), 0, 99)
        assert now > DIGEST_SECONDS or send(backlog, now - 1) == []
        assert len(send(backlog, now)) == expected
