"""What the page writes to Kafka: labels, triage and allow rules."""

import asyncio
import time
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, Field

from streamids.alerts.rule_matching import proposed_rule, would_silence
from streamids.alerts.rules import AllowRule
from streamids.alerts.triage import Triage
from streamids.errors import StreamidsError
from streamids.kafka import topics
from streamids.kafka.clients import send_one
from streamids.kafka.settings import KafkaSettings
from streamids.web.picture import Message, Picture
from streamids.worker.control.events import Allow
from streamids.worker.labels.message import read_label

_PREVIEWED = 20


class NotSavedError(StreamidsError):
    """The request was sound, and Kafka did not take it."""


class _Proposal(BaseModel):
    rule: dict[str, Any]
    by: str | None = Field(None, max_length=200)


class Actions:
    def __init__(self, settings: KafkaSettings, picture: Picture) -> None:
        self._settings, self._picture = settings, picture

    async def label(self, body: bytes) -> Message:
        label = read_label(body).model_copy(update={"time": datetime.now(UTC)})
        place = await self._send(topics.LABELS, label.id, label)
        with self._picture.lock:
            self._picture.labels.add(label, time.time(), place)
        return {"id": label.id}

    async def triage(self, body: bytes) -> Message:
        triage = Triage.model_validate_json(body)
        with self._picture.lock:
            if triage.id not in self._picture.queue.alerts:
                raise StreamidsError(f"there is no alert {triage.id}")
            earlier = self._picture.queue.history(triage.id)
            severity = triage.severity or self._picture.queue.alerts[triage.id].brief["severity"]
        # It must count as the latest, even if another console's clock is ahead.
        now = max([time.time(), *(each.time + 0.001 for each in earlier)])
        triage = triage.model_copy(update={"time": now, "severity": severity})
        await self._send(topics.TRIAGE, triage.key, triage)
        with self._picture.lock:
            self._picture.queue.add_triage(triage)
        return {"id": triage.id}

    def proposal(self, alert_id: str) -> Message:
        if not (alert := self._picture.queue.alert(alert_id)):
            raise StreamidsError(f"there is no alert {alert_id}")
        return proposed_rule(alert).model_dump(mode="json", exclude_defaults=True)

    async def preview(self, body: bytes) -> Message:
        rule = AllowRule.of(**_Proposal.model_validate_json(body).rule)
        with self._picture.lock:
            alerts = self._picture.queue.every_alert()
        silenced = await asyncio.to_thread(would_silence, rule, alerts)
        worst = sorted(silenced, key=lambda alert: -alert["risk"])[:_PREVIEWED]
        return {
            "rule": rule.conditions,
            "total": len(silenced),
            "ids": [alert["id"] for alert in silenced],
            "alerts": [
                {name: alert[name] for name in ("id", "severity", "title", "flows")} for alert in worst
            ],
        }

    async def allow(self, body: bytes) -> Message:
        proposal = _Proposal.model_validate_json(body)
        event = Allow(rule=AllowRule.of(**proposal.rule), by=proposal.by)
        await self._send(topics.CONTROL, event.key, event, partition=0)
        return {"id": event.rule.id}

    async def _send(self, name: str, key: str, message: BaseModel, partition: int = -1) -> tuple[int, int]:
        topic, value = self._settings.topic(name), message.model_dump_json(exclude_none=True).encode()

        def send() -> tuple[int, int]:
            # Asked to write there, a broker may create the topic, with settings that would lose marks.
            if topic not in topics.partition_counts(self._settings):
                raise StreamidsError(f"There is no topic {topic}. Start a worker, or run `streamids topics`.")
            return send_one(self._settings, topic, key, value, partition)

        try:
            return await asyncio.to_thread(send)
        except StreamidsError as problem:
            raise NotSavedError(str(problem)) from None
