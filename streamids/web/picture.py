"""The deployment as Kafka shows it, in bounded memory.

Messages may be added in any order and more than once: the newest form of each thing stands.
"""

import threading
import time
from collections.abc import Sequence
from typing import Any

from streamids.kafka.topics import ACTIVITY
from streamids.profiles.profile import Profile
from streamids.web.health import Health
from streamids.web.labels import Labels
from streamids.web.queue import Queue

Message = dict[str, Any]

_SILENT_SECONDS = 12


class Picture:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.labels = Labels()
        self.queue = Queue(self.labels)
        self.health = Health()
        self.profiles: Sequence[Profile] = ()
        """Replaced whole, so it can be read without the lock."""
        self.problems: dict[str, str] = {}
        """What is keeping it from being up to date: the broker, the group, or a topic."""
        self.missing: set[str] = set()
        """Topics that do not exist."""
        self.loading: set[str] = set()
        """Topics whose history is still being read."""
        self.heard_at = time.monotonic()
        """When the broker last answered."""

    def totals(self) -> Message:
        totals, problems = self.health.totals(), self._of_kafka()
        if problems or "group" in self.problems:
            totals |= {"lag": None, "workers": None}
        if not problems:
            warnings = [] if "group" in self.problems else self.health.warnings()
            problems = [*warnings, *self._absences(), *sorted(set(self.problems.values()))]
        return totals | {
            "to_triage": sum(row["state"] == "new" and row["severity"] != "low" for row in self.queue.rows()),
            "requests": sum(not request["label"] for request in self.labels.asked()),
            "problems": problems,
            "loading": bool(self.loading - {ACTIVITY}),
        }

    def _of_kafka(self) -> list[str]:
        """These explain every other problem, and leave the workers' state unknown."""
        problems = [self.problems["broker"]] if "broker" in self.problems else []
        if (silence := time.monotonic() - self.heard_at) > _SILENT_SECONDS:
            problems.insert(0, f"Kafka has not answered for {silence:.0f} s, so this page is not up to date.")
        return problems

    def _absences(self) -> list[str]:
        if not self.missing:
            return []
        others = f", nor {len(self.missing) - 1} more of streamids' topics" if len(self.missing) > 1 else ""
        return [
            f"There is no topic {min(self.missing)}{others}. "
            "A worker or `streamids topics` creates them; if one has, check --broker and --prefix."
        ]
