"""The command, between Apache Kafka and local servers that fail and recover."""

import base64
import json
import ssl
import threading
from contextlib import closing
from pathlib import Path

import jsonschema
import pytest
import trustme

from streamids.alerts.shapes import shaped
from streamids.errors import StreamidsError
from streamids.notify import delivery
from streamids.notify.run import run_notifier
from streamids.notify.settings import NotifySettings
from tests.apache_kafka.deployment import Deployment, wait_for
from tests.notify.receivers import SECRET, Mail, Syslog, Web, alert

NO_HEALTH = "--stopped-seconds=3600"


@pytest.fixture
def site(deployment):
    deployment.create("alerts", partitions=2)
    return deployment


def logged(process, text):
    wait_for(lambda: text in process.log.read_text())


def test_an_alert_of_any_shape_is_told_once_and_again_when_it_rises(site, own):
    web = own(Web()).start()
    updates = [alert("a", "low"), alert("a", "medium"), alert("b", "low"), alert("a", "medium", flows=7)]
    junk = [b"{", None, [1], alert("c") | {"severity": ["x"]}]
    site.produce("alerts", [*updates, *junk, shaped(alert("d"), "ecs")])
    site.produce("alerts", [shaped(alert("e"), "ocsf")], partition=1)
    site.run("notify", "--to", web.url, "--until-end")
    assert sorted(web.taken, key=lambda each: each["id"]) == [updates[-1], alert("d"), alert("e")]
    path, headers = web.asked[0]
    assert path == f"/{SECRET}?key={SECRET},x"
    assert base64.b64decode(headers["Authorization"].split()[1]).decode() == f"user:{SECRET}"

    site.produce("alerts", [alert("a", "medium"), alert("d", "medium"), alert("a", "critical")])
    later = own(Web()).start()
    site.environment["STREAMIDS_TO"] = f"{web.url}, {later.url}"
    site.run("notify", "--until-end", "--min-severity", "Critical")
    assert web.told()[3:] == later.told() == [("a", "critical")]
    assert SECRET not in str([(each.key(), each.value()) for each in site.messages("internal.notified")])
    schema = json.loads((Path(__file__).parents[2] / "schemas/internal.notified.v1.json").read_text())
    for record in site.read("internal.notified"):
        jsonschema.validate(record, schema)


def test_failing_destinations_lose_nothing_through_a_kill_and_hold_up_no_other(site, own):
    released, statuses = threading.Event(), [500, 302, 429]
    well, down = own(Web()).start(), own(Web(lambda _: statuses.pop() if statuses else 200))
    hung = own(Web(lambda _, at=released: 200 if at.is_set() else at.wait(120) and 500)).start()
    flags = [NO_HEALTH, "--log-level=debug", *(f"--to={web.url}" for web in (hung, down, well))]
    site.produce("alerts", [alert(1), alert(2)])
    first = site.start("notify", *flags)
    logged(first, "Connection refused")
    wait_for(lambda: sum(b"/alert-" in each.key() for each in site.messages("internal.notified")) == 2)
    first.kill()
    first.wait()

    site.produce("alerts", [alert(3)])
    released.set()
    down.start()
    second = site.start("notify", *flags)
    wait_for(lambda: all(len(web.told()) >= 3 for web in (hung, down, well)))
    second.terminate()
    assert second.wait(60) == 0
    assert well.told() == down.told() == hung.told() == [("1", "high"), ("2", "high"), ("3", "high")]
    assert "status 302" in second.log.read_text()
    assert SECRET not in first.log.read_text() + second.log.read_text()


def test_a_message_that_is_refused_holds_up_no_other_and_is_kept(site, own):
    web = own(Web(lambda document: 400 if document["id"] == "alert-1" else 200)).start()
    site.produce("alerts", [alert(1), alert(2)])
    site.start("notify", "--to", web.url, NO_HEALTH)
    wait_for(web.told)
    web.answer = lambda _: 200
    wait_for(lambda: web.told() == [("2", "high"), ("1", "high")])


def test_a_single_run_gives_up_with_an_error_and_the_next_tells_what_is_owed(site, own, monkeypatch):
    down, well = own(Web()), own(Web()).start()
    settings = NotifySettings(to=(down.url, well.url), kafka=site.settings)
    site.produce("alerts", [alert(1)])
    monkeypatch.setattr(delivery, "GIVE_UP_SECONDS", 0.1)
    with pytest.raises(StreamidsError, match=r"destination 1 \(http\): Connection refused"):
        run_notifier(settings, True, threading.Event())
    down.start()
    run_notifier(settings, True, threading.Event())
    assert down.told() == well.told() == [("1", "high")]


def test_a_storm_comes_as_a_few_digests_that_name_every_alert(site, own):
    web = own(Web()).start()
    site.produce("alerts", map(alert, range(1200)))
    site.run("notify", "--to", web.url, "--until-end")
    assert [document["count"] for document in web.taken] == [500, 500, 200]
    assert web.told() == [(str(number), "high") for number in range(1200)]


def test_mail_and_syslog_get_inert_text_when_their_servers_come_back(site, own):
    mail, syslog = own(Mail()), own(Syslog())
    site.produce(
        "alerts", [alert(1, title="x\r\nBcc: spy@site.test", summary="<b>http://evil.test</b>\nfake")]
    )
    notifier = site.start("notify", "--to", mail.url, "--to", syslog.url, NO_HEALTH, "--log-level=debug")
    assert syslog.next().endswith("spy(at)site[.]test: (b)http[:]//evil[.]test(/b) fake | alert-1")
    logged(notifier, "Cannot tell destination 1, recipient 1 (E-Mail)")
    syslog.close()
    mail.start()
    (message,) = wait_for(lambda: mail.taken)
    assert (message["Subject"], message["Bcc"]) == ("High: x Bcc: spy(at)site[.]test", None)
    assert "evil[.]test" in message.get_body(["plain"]).get_content()

    syslog = own(Syslog(syslog.port))
    site.produce("alerts", [alert(2)])
    assert "About 2" in syslog.next()
    wait_for(lambda: [each["Subject"] for each in mail.taken[1:]] == ["High: About 2"])
    assert SECRET not in notifier.log.read_text()


def test_https_is_verified(site, own, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    web = own(Web(tls=tls)).start()
    site.produce("alerts", [alert(1)])
    doubting = site.start("notify", "--to", web.url, NO_HEALTH)
    logged(doubting, "TLS failed")
    doubting.kill()
    site.environment["SSL_CERT_FILE"] = str(tmp_path / "ca.pem")
    site.run("notify", "--to", web.url, "--until-end")
    assert web.told() == [("1", "high")]


def kinds(web):
    return [document.get("type") for document in web.taken]


def test_it_says_once_that_detection_has_stopped_and_then_that_it_has_resumed(deployment, own):
    web = own(Web()).start()
    deployment.create("flows")
    deployment.produce("flows", [b"{}"])
    first = deployment.start("notify", "--to", web.url, "--stopped-seconds=0")
    wait_for(lambda: web.taken)
    first.terminate()
    assert first.wait(60) == 0
    assert "No worker is running" in web.taken[0]["summary"]
    deployment.start("notify", "--to", web.url, "--stopped-seconds=30")
    deployment.start("worker", "--monitor-port=0")
    wait_for(lambda: kinds(web)[-1] == "detection-resumed", 180)
    assert kinds(web) == ["detection-stopped", "detection-resumed"]


def test_it_says_when_kafka_is_gone_and_carries_on_when_it_is_back(new_broker, own, tmp_path):
    web = own(Web()).start()
    with new_broker() as broker, closing(Deployment(broker.address, tmp_path)) as site:
        site.start("notify", "--to", web.url, "--stopped-seconds=0")
        wait_for(lambda: web.taken)
        broker.kill()
        wait_for(lambda: web.taken[-1]["causes"] == ["no-broker"])
        broker.start()
        site.produce("alerts", [alert(1)])
        wait_for(web.told)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "--to URL"),
        (["--to", f"no-such-service://127.0.0.1/{SECRET}"], "destination 1 is neither"),
        (["--to", f"http://127.0.0.1:port/{SECRET}"], "destination 1 has no valid host"),
        (["--to", "http://127.0.0.1:1", f"http://127.0.0.1:1/{SECRET}"], "--to URL"),
    ],
)
def test_a_bad_address_is_named_by_its_place_and_not_repeated(site, arguments, cause):
    done = site.run("notify", "--until-end", *arguments, check=False)
    assert done.returncode
    assert cause in done.stderr
    assert SECRET not in done.stderr
