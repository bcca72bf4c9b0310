"""One stream and its alerts, fed from files."""

import time

from streamids.alerts.grouping import Grouper
from streamids.alerts.shapes import native
from streamids.evaluation.summary import summarise
from streamids.formats.records import Parsed
from streamids.pipeline.output import Message, Output
from streamids.pipeline.settings import StreamSettings
from streamids.pipeline.stream import Stream

# The topic in a file's verdicts.
FILE_TOPIC = "file"


class FileRun:
    def __init__(self, settings: StreamSettings) -> None:
        self.stream = Stream(settings, FILE_TOPIC, 0, every_window=False)
        self.alerts: dict[str, Message] = {}
        """The latest native form of each alert. Complete after `finish`."""
        self._grouper = Grouper(settings.alerts)
        # The clock stands still, so that alerts depend on the flows and not on how fast they are read.
        self._started = time.time()

    def process(self, parsed: Parsed) -> Output:
        output = self.stream.process(parsed)
        self._grouper.take(output.summaries, self._started)
        return output

    def new_alerts(self) -> list[Message]:
        """Alerts that have opened or changed severity since the last call."""
        return self._keep(self._grouper.tick(self._started))

    def finish(self) -> Message:
        """Close the alerts, and return the summary."""
        self._keep(self._grouper.finish())
        return summarise(self.stream.report(), self.alerts.values())

    def _keep(self, messages: list[Message]) -> list[Message]:
        alerts = [native(message) for message in messages]
        self.alerts.update((alert["id"], alert) for alert in alerts)
        return alerts
