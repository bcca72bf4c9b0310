"""One stream and its alerts, fed from files."""

import time
from collections.abc import Generator, Iterable, Mapping
from contextlib import closing

import numpy as np

from streamids.alerts.grouping import Grouper
from streamids.alerts.shapes import native
from streamids.evaluation.overlap import overlapped
from streamids.evaluation.summary import summarise
from streamids.findings.hunter import Hunter, pause_after
from streamids.formats.gathering import gathered
from streamids.formats.records import Parsed
from streamids.pipeline.output import Message, Output
from streamids.pipeline.settings import StreamSettings
from streamids.pipeline.stream import Stream

# The topic in a file's verdicts.
FILE_TOPIC = "file"
# Batches that may wait for each stage. Profiles work in bursts, when they search.
_BEFORE_DETECTION, _BEFORE_PROFILES = 2, 8


class FileRun:
    def __init__(self, settings: StreamSettings) -> None:
        self.stream = Stream(settings, FILE_TOPIC, 0, live=False)
        self.alerts: dict[str, Message] = {}
        """The latest native form of each alert. Complete after `finish`."""
        self.ended: dict[str, Message] = {}
        """The same, of those that no longer stand, such as a finding that later records explained."""
        self.hunter = Hunter(settings.profiles)
        self._grouper = Grouper(settings.alerts)
        # The clock stands still, so that alerts depend on the flows and not on how fast they are read.
        self._started = time.time()
        self._next_search = 0.0

    def process(self, parsed: Parsed) -> Output:
        return self._alert_on(self.stream.process(parsed))

    def process_all(self, batches: Iterable[Parsed]) -> Generator[Output, None, None]:
        """As `process`, with reading, detection and profiles side by side. Close it to stop the threads."""
        with closing(overlapped(self.stream.process, gathered(batches), _BEFORE_DETECTION)) as scored:
            yield from overlapped(self._alert_on, scored, _BEFORE_PROFILES)

    def _alert_on(self, output: Output) -> Output:
        self._grouper.take(output.summaries, self._started)
        for activity in output.activity:
            self._grouper.take(self.hunter.add(activity), self._started)
        return output

    def new_alerts(self) -> list[Message]:
        """Alerts that have opened or changed severity since the last call."""
        if (started := time.monotonic()) >= self._next_search and self.hunter.has_news:
            self._search()
            ended = time.monotonic()
            self._next_search = ended + pause_after(ended - started)
        return self._keep(self._grouper.tick(self._started))

    def finish(self) -> Message:
        """Close the alerts, and return the summary."""
        self._search()
        self._keep(self._grouper.finish())
        return summarise(self.stream.report(), self.alerts.values())

    def dump(self) -> tuple[Message, dict[str, bytes]]:
        """What a later run needs to go on from `finish`, and the profile segments that it names."""
        hunter, segments = self.hunter.dump()
        stream = np.frombuffer(self.stream.dump(), np.uint8)
        return {"stream": stream, "grouper": self._grouper.dump(), "hunter": hunter}, segments

    def restore(self, stored: Message, segments: Mapping[str, bytes]) -> None:
        """The summary, and `alerts`, then cover only what is processed from here on."""
        self.stream.restore(stored["stream"].tobytes())
        self.stream.reset_counts()
        self._grouper.restore(stored["grouper"])
        self.hunter.restore(stored["hunter"], segments)

    def _search(self) -> None:
        if self.hunter.has_news:
            self._grouper.take(self.hunter.hunt(), self._started)

    def _keep(self, messages: list[Message]) -> list[Message]:
        alerts = [native(message) for message in messages]
        for alert in alerts:
            into, out_of = (self.ended, self.alerts) if alert["ended"] else (self.alerts, self.ended)
            into[alert["id"]] = alert
            out_of.pop(alert["id"], None)
        return alerts
