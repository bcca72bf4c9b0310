"""`streamids replay`."""

from pathlib import Path
from typing import Self

import click
from pydantic import Field, model_validator

from streamids.cli.file_runs import Remarks
from streamids.cli.options import with_settings
from streamids.formats.settings import FormatSettings
from streamids.kafka.settings import KafkaSettings
from streamids.settings import Settings


class ReplaySettings(Settings):
    rate: float | None = Field(None, gt=0, description="Flows a second. Default: as fast as possible.")
    speed: float | None = Field(None, gt=0, description="Follow the recorded times, this many times faster.")
    key_by_source: bool = Field(False, description="Keep each source address on one partition.")
    kafka: KafkaSettings = Field(default_factory=KafkaSettings)
    formats: FormatSettings = Field(default_factory=FormatSettings)

    @model_validator(mode="after")
    def _one_pace(self) -> Self:
        if self.rate and self.speed:
            raise ValueError("give --rate or --speed, not both")
        return self


@click.command()
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True, path_type=Path)
)
# Not a setting: the `topic` of a config file names live sensors' topics, which a replay must stay out of.
@click.option("--topic", "target", metavar="NAME", help="Write here, not to PREFIX.flows.")
@with_settings(ReplaySettings)
def command(settings: ReplaySettings, files: tuple[Path, ...], target: str | None) -> None:
    """Send log files to a topic, one record a message: flows, names and interim reports."""
    import time

    import numpy as np

    from streamids.cli.terminal import note, progress_bar
    from streamids.errors import StreamidsError
    from streamids.formats.files import read_messages
    from streamids.kafka.clients import check_reachable
    from streamids.kafka.pacing import Pacer, RecordedTime
    from streamids.kafka.replay import FlowWriter
    from streamids.kafka.topics import FLOWS, ensure_flow_topic

    topic = target or settings.kafka.topic(FLOWS)
    check_reachable(settings.kafka)
    if ensure_flow_topic(settings.kafka, topic):
        note(f"Created {topic}, with one partition.")
    writer, pacer, recorded = FlowWriter(settings.kafka, topic), Pacer(), RecordedTime()
    started, remarks, skipped, tables = time.monotonic(), Remarks(), 0, False
    timed = False
    details = bool(settings.speed) or settings.key_by_source
    try:
        with progress_bar("Replaying") as progress:
            for batch in read_messages(files, settings.formats, progress, details=details):
                remarks.add(batch.notes, batch.rejects)
                skipped += batch.skipped
                tables |= batch.table
                due = np.zeros(len(batch.values))
                if settings.rate:
                    due = (writer.written + np.arange(len(due))) / settings.rate
                elif settings.speed and batch.times is not None and len(due):
                    if batch.has_flows and not timed and np.isnan(batch.times).all():
                        raise StreamidsError("These records have no times for --speed to follow; use --rate.")
                    timed |= batch.has_flows
                    due = recorded.advance(batch.times) / settings.speed
                keys = batch.sources if settings.key_by_source else None
                for run in pacer.release(due):
                    writer.write(batch.values[run], keys and keys[run])
    except (OSError, StreamidsError, KeyboardInterrupt):
        # A later file's fault must not lose what was read before it.
        writer.flush()
        note(f"Stopped after sending {writer.written:,} messages to {topic}.")
        raise
    writer.flush()
    left_out = {
        "unreadable": remarks.rejected,
        "too large for Kafka": writer.too_large,
        "of other kinds": skipped,
    }
    counts = ", ".join(f"{count:,} {why}" for why, count in left_out.items() if count)
    note(f"Sent {writer.written:,} messages to {topic} in {time.monotonic() - started:.1f} s.")
    if counts:
        note(f"Left out: {counts}.")
    if tables:
        note("These rows are a table of your own: run the worker with --format table.")
