"""What the commands that steer a deployment share: sending an event, and saying what came of it."""

import re
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click
from pydantic import Field

from streamids.cli.terminal import note
from streamids.errors import StreamidsError
from streamids.kafka.settings import KafkaSettings
from streamids.settings import Settings

if TYPE_CHECKING:
    from streamids.worker.control.events import Event

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}


class SteeringSettings(Settings):
    wait: float = Field(60, ge=0, description="Seconds to wait for the workers to confirm; 0 does not wait.")
    kafka: KafkaSettings = Field(default_factory=KafkaSettings)


def send_and_confirm(settings: SteeringSettings, event: "Event", done: str, count: int | None = None) -> None:
    """`done` begins the sentence that reports success; `count` is how many partitions it concerns."""
    from streamids.worker.control.client import send_event

    effect = send_event(settings.kafka, event, settings.wait)
    if effect.refused:
        source, cause = min(effect.refused.items())
        others = f" So did {len(effect.refused) - 1} more." if len(effect.refused) > 1 else ""
        raise StreamidsError(f"{source} kept its own model: {cause.rstrip('.')}.{others}")
    if effect.silent and settings.wait:
        raise StreamidsError(
            f"Sent, but {len(effect.silent)} partition(s) did not confirm in {settings.wait:g} s, such as "
            f"{min(effect.silent)}. They apply it as soon as a worker is at work on them."
        )
    if effect.applied:
        count = count or len(effect.applied)
        click.echo(f"{done}: in effect on {count} partition{'s' * (count > 1)}.")
    else:
        note("Sent." if effect.silent else "Sent. No worker is running: it takes effect when one starts.")


def read_moment(text: str, option: str, *, ahead: bool) -> float:
    """A time, in UTC unless it names a zone; or a span such as 90m, ahead of now or before it."""
    try:
        if span := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhdw])", text.strip()):
            seconds = time.time() + float(span[1]) * _UNITS[span[2]] * (1 if ahead else -1)
            return datetime.fromtimestamp(seconds, UTC).timestamp()
        given = datetime.fromisoformat(text.strip())
        return (given if given.tzinfo else given.replace(tzinfo=UTC)).timestamp()
    except ValueError:
        raise click.UsageError(
            f"{option} takes a time like 2030-01-31T08:00, or a span like 90m, 6h or 2d"
        ) from None
