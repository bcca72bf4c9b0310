"""What a label changes, once its flows have been found: the ledger, and the control events it sends."""

from collections import Counter
from collections.abc import Callable

from streamids.formats.labels import class_name
from streamids.formats.records import ATTACK, BENIGN
from streamids.kafka import topics
from streamids.kafka.outbox import Outbox
from streamids.pipeline.labelled_examples import LabelledExample
from streamids.worker.control.events import CheckedExample, FindingLabel, Teach
from streamids.worker.labels.ledger import Entry, Ledger
from streamids.worker.labels.message import Label
from streamids.worker.labels.outcomes import Outcome
from streamids.worker.labels.resolver import Resolved

_REPEATED: tuple[Outcome, str] = "repeated", "it already had that label"


class Decider:
    def __init__(self, topic: Callable[[str], str], ledger: Ledger, counts: Counter[str]) -> None:
        self._topic, self._ledger, self._counts = topic, ledger, counts

    def decide(self, each: Resolved, label: Label, outbox: Outbox) -> tuple[Outcome, str]:
        if label.label == "attack":
            entry = Entry(each.time, ATTACK, class_name(label.attack_class or ""), [])
        else:
            entry = Entry(each.time, BENIGN, None, [])
        earlier = self._ledger.get(label.id)
        if each.versions:
            if not self._ledger.record(label.id, entry._replace(versions=list(map(list, each.versions)))):
                return "superseded", "a later label stands for that alert"
            self._announce(each, label, outbox)
        outcome, detail = self._teach(each, label, entry, outbox)
        if not each.finding or (outcome != "taught" and earlier and earlier.label == entry.label):
            return (outcome, detail) if each.flows else _REPEATED
        effect = "the finding is ended" if entry.label == BENIGN else "the finding stands"
        return "taught", f"{effect}, and {detail}" if outcome == "taught" else effect

    def _announce(self, each: Resolved, label: Label, outbox: Outbox) -> None:
        """An alert's label goes to compacted topics too, so that it outlasts the labels topic."""
        mark = label.model_dump(mode="json", exclude_none=True) | {"time": each.time}
        outbox.send(self._topic(topics.TRIAGE), mark, f"{label.id}/label")
        if each.finding:
            (key, kind), benign = each.finding, label.label == "benign"
            event = FindingLabel(time=each.time, by=label.by, finding=key, finding_kind=kind, benign=benign)
            outbox.send(self._topic(topics.CONTROL), event.model_dump(), event.key, partition=0)

    def _teach(self, each: Resolved, label: Label, entry: Entry, outbox: Outbox) -> tuple[Outcome, str]:
        taught = stood = 0
        for flow in each.flows:
            before = self._ledger.get(flow.id)
            if not self._ledger.record(flow.id, entry):
                stood += 1
            elif not before or (before.label, before.attack_class) != (entry.label, entry.attack_class):
                labelled: LabelledExample = {
                    "id": flow.id,
                    "label": entry.label,
                    "attack_class": entry.attack_class,
                    "example": flow.example,
                    "verdict": flow.verdict,
                    "previous": before.label if before else flow.inline_label,
                }
                checked = CheckedExample.model_validate(labelled)
                event = Teach(time=each.time, by=label.by, serial=self._counts["lessons"], lesson=checked)
                outbox.send(self._topic(topics.CONTROL), event.model_dump(), event.key, partition=0)
                self._counts.update(lessons=1, verdicts_not_found=int(flow.verdict is None))
                taught += 1
        if taught:
            return "taught", f"every partition's model learns from {taught} flow{'s' * (taught > 1)}"
        if stood == len(each.flows):
            return "superseded", "a later label stands for that id"
        return _REPEATED
