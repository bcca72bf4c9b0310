"""One destination's loop: read alerts, send what is due, and record that it was sent."""

import logging
import threading
import time

from streamids.errors import StreamidsError
from streamids.kafka.clients import AccessDeniedError
from streamids.kafka.reader import TopicReader
from streamids.notify.backlog import Backlog
from streamids.notify.destinations import DeliveryError, Destination
from streamids.notify.feed import AlertFeed
from streamids.notify.health import Health
from streamids.notify.ledger import Ledger, Progress
from streamids.notify.notices import Notice, alert_notice, digest_notice, health_notice
from streamids.notify.settings import NotifySettings

log = logging.getLogger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE, _LONGEST_ASKED_PAUSE = 0.5, 15.0, 300.0
GIVE_UP_SECONDS = 45


class Delivery:
    def __init__(
        self, settings: NotifySettings, destination: Destination, key: str, ledger: Ledger, health: Health
    ) -> None:
        self._destination, self._key, self._ledger, self._health = destination, key, ledger, health
        self._prefix, self._console = settings.kafka.prefix, str(settings.console_url or "")
        self._backlog = Backlog(settings.min_severity, ledger.told[key])
        self._recorded = ledger.progress[key]
        self._troubles = self._recorded.troubles
        self._failing_since, self._cause = 0.0, ""

    def run(self, reader: TopicReader, until_end: bool, stop: threading.Event) -> None:
        """With `until_end`, a destination that keeps failing is an error. Otherwise it is tried for ever."""
        feed = AlertFeed(reader, self._recorded.offsets, until_end)
        # Written first, so that a missing ACL shows before anything is sent.
        self._ledger.write(self._key, self._recorded)
        self._ledger.flush()
        while not stop.is_set() and not (feed.is_finished and not self._backlog):
            try:
                self._tell_health()
                feed.fill(self._backlog)
                while not stop.is_set() and self._tell_alerts(hurry=until_end):
                    pass
                self._record(feed)
            except AccessDeniedError:
                raise
            except StreamidsError as error:
                stop.wait(self._pause_after(error, may_give_up=until_end))

    def _pause_after(self, error: StreamidsError, may_give_up: bool) -> float:
        """As long as the failure has lasted so far, so that pauses double."""
        name, now = self._destination.name, time.monotonic()
        self._failing_since = self._failing_since or now
        if may_give_up and now - self._failing_since > GIVE_UP_SECONDS:
            raise StreamidsError(f"Cannot tell {name}: {error}. The next run tries again.") from None
        if str(error) != self._cause:
            self._cause = str(error)
            log.warning("Cannot tell %s, and will keep trying: %s", name, error)
        pause = min(max(now - self._failing_since, _FIRST_PAUSE), _LONGEST_PAUSE)
        asked = error.retry_after if isinstance(error, DeliveryError) else 0
        return max(pause, min(asked, _LONGEST_ASKED_PAUSE))

    def _tell_health(self) -> None:
        if (troubles := self._health.news(self._troubles)) is not None:
            # A receiver that takes only alerts must still get those.
            try:
                self._send(health_notice(troubles, self._prefix))
            except DeliveryError as error:
                if not error.about_the_message:
                    raise
                log.warning("%s refused a notice of detection's health: %s", self._destination.name, error)
            self._troubles = sorted({*self._troubles, *troubles}) if troubles else []

    def _tell_alerts(self, hurry: bool) -> bool:
        if not (due := self._backlog.due(time.monotonic(), hurry)):
            return False
        alerts = [owed.alert for owed in due]
        try:
            self._send(
                digest_notice(alerts, self._console) if alerts[1:] else alert_notice(alerts[0], self._console)
            )
        except DeliveryError as error:
            for owed in due:
                owed.refusals += error.about_the_message
            raise
        self._backlog.settle(due, time.monotonic())
        for alert in alerts:
            self._ledger.write(f"{self._key}/{alert['id']}", alert["severity"])
        self._ledger.flush()
        return True

    def _send(self, notice: Notice) -> None:
        self._destination.send(notice)
        self._failing_since, self._cause = 0.0, ""
        log.info("Told %s: %s", self._destination.name, notice.title)

    def _record(self, feed: AlertFeed) -> None:
        progress = Progress(self._backlog.restart_offsets(feed.offsets), self._troubles)
        if progress != self._recorded:
            self._ledger.write(self._key, progress)
            self._ledger.flush()
            self._recorded = progress
