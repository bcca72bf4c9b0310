"""`streamids model`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from streamids.atomic import write_atomically
from streamids.cli.confirmation import SteeringSettings, read_moment, send_and_confirm
from streamids.cli.options import with_settings
from streamids.errors import StreamidsError
from streamids.kafka.settings import KafkaSettings

if TYPE_CHECKING:
    from streamids.kafka.batches import Partition
    from streamids.kafka.snapshots import Manifest
    from streamids.worker.control.models import Selection

_LARGEST_FILE = 256 << 20

_partition = click.option("--partition", "which", metavar="[TOPIC:]N", help="Only this partition.")
_snapshot = click.option(
    "--snapshot", "serial", type=int, metavar="N", help="A number from `show --history`."
)


@click.group()
def command() -> None:
    """Show, export, import, freeze and roll back a deployment's models."""


@command.command()
@click.option("--history", is_flag=True, help="List the snapshots that a rollback can go to.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object.")
@with_settings(KafkaSettings)
def show(settings: KafkaSettings, history: bool, as_json: bool) -> None:
    """Show each partition's model."""
    import json

    from streamids.cli.model_views import overview_json, print_history, print_models
    from streamids.cli.terminal import note
    from streamids.kafka.clients import check_reachable
    from streamids.worker.control.overview import read_overview

    check_reachable(settings)
    overview = read_overview(settings)
    if as_json:
        click.echo(json.dumps(overview_json(overview)))
    elif overview.partitions:
        (print_history if history else print_models)(overview)
    else:
        note("No partition has a model yet.")


@command.command()
@with_settings(SteeringSettings)
def freeze(settings: SteeringSettings) -> None:
    """Pause learning from traffic. Verdicts go on, and labels still teach."""
    _set_frozen(settings, True)


@command.command()
@with_settings(SteeringSettings)
def unfreeze(settings: SteeringSettings) -> None:
    """Learn from traffic again."""
    _set_frozen(settings, False)


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@_partition
@_snapshot
@with_settings(SteeringSettings)
def export(settings: SteeringSettings, file: Path, which: str | None, serial: int | None) -> None:
    """Save one partition's model, as it is now, to a file."""
    from streamids.cli.tables import moment
    from streamids.kafka.snapshot_reader import SnapshotReader
    from streamids.worker.control.client import held_partitions, send_event
    from streamids.worker.control.events import Checkpoint

    ((source, manifest),) = _choose(settings.kafka, which, serial, None, only_one=True).items()
    if serial is None and source in held_partitions(settings.kafka, settings.wait):
        manifest = send_event(settings.kafka, Checkpoint(), settings.wait).applied.get(source, manifest)
    if not manifest.notes["status"]["models"]:
        raise StreamidsError(f"{source} had seen no flow by then, so there is no model to export.")
    with SnapshotReader(settings.kafka) as snapshots:
        write_atomically(file, snapshots.read(manifest).blob)
    click.echo(f"Saved the model of {source}, as it was at {moment(manifest.time)} UTC, to {file}.")


@command.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@_partition
@with_settings(SteeringSettings)
def import_model(settings: SteeringSettings, file: Path, which: str | None) -> None:
    """Replace every partition's model with one from `model export` or `evaluate`."""
    from streamids.kafka.clients import check_reachable
    from streamids.pipeline.snapshot import decode
    from streamids.worker.control.client import model_history
    from streamids.worker.control.events import Adopt
    from streamids.worker.control.models import replacement, upload

    try:
        if file.stat().st_size > _LARGEST_FILE:
            raise StreamidsError(f"it is larger than any model ({_LARGEST_FILE >> 20} MB)")
        stored = decode(blob := file.read_bytes())
        if not isinstance(stored, dict) or not stored.get("lanes"):
            raise StreamidsError("it holds no model")
        selection = _selection(which)
    except StreamidsError as problem:
        raise StreamidsError(f"Cannot import {file}: {problem}") from None
    check_reachable(settings.kafka)
    targets = selection.of(model_history(settings.kafka))
    for source, kept in targets.items():
        if (running := kept[-1].notes["status"]["detector"]) != stored["detector"]:
            raise StreamidsError(f"{file} is a model of {stored['detector']}, and {source} runs {running}.")
    event = Adopt(kind="import", replacements=[replacement(selection, upload(settings.kafka, blob))])
    send_and_confirm(settings, event, "Imported", len(targets) if which else None)


@command.command()
@click.option("--to", "when", metavar="WHEN", help="A time (UTC), or a span ago such as 90m, 6h or 2d.")
@_snapshot
@_partition
@with_settings(SteeringSettings)
def rollback(settings: SteeringSettings, when: str | None, serial: int | None, which: str | None) -> None:
    """Go back to the models as they were before a bad period. Labels and allow rules stay."""
    if (when is None) == (serial is None):
        raise click.UsageError("give either --to or --snapshot; `streamids model show --history` lists both")
    at = None if when is None else read_moment(when, "--to", ahead=False)

    from streamids.cli.tables import moment
    from streamids.worker.control.events import Adopt
    from streamids.worker.control.models import Selection, replacement

    chosen = _choose(settings.kafka, which, serial, at, only_one=serial is not None)
    for source, manifest in chosen.items():
        click.echo(f"{source}: back to snapshot {manifest.serial}, of {moment(manifest.time)} UTC")
    replacements = [replacement(Selection(*source), manifest) for source, manifest in chosen.items()]
    send_and_confirm(settings, Adopt(kind="rollback", replacements=replacements), "Rolled back", len(chosen))


def _set_frozen(settings: SteeringSettings, frozen: bool) -> None:
    from streamids.kafka.clients import check_reachable
    from streamids.worker.control.events import Freeze

    check_reachable(settings.kafka)
    send_and_confirm(settings, Freeze(frozen=frozen), "Frozen" if frozen else "Learning again")


def _selection(which: str | None) -> "Selection":
    from streamids.worker.control.models import Selection

    if which is None:
        return Selection()
    topic, _, number = which.rpartition(":")
    if not number.isdecimal():
        raise click.UsageError("--partition takes N or TOPIC:N")
    return Selection(topic or None, int(number))


def _choose(
    kafka: KafkaSettings, which: str | None, serial: int | None, at: float | None, *, only_one: bool
) -> "dict[Partition, Manifest]":
    from streamids.kafka.clients import check_reachable
    from streamids.worker.control.client import model_history
    from streamids.worker.control.models import choose, names

    selection = _selection(which)
    check_reachable(kafka)
    history = selection.of(model_history(kafka))
    if only_one and len(history) > 1:
        raise StreamidsError(
            f"Each partition has its own model. Choose one with --partition: {names(history)}"
        )
    chosen = {}
    for source, kept in history.items():
        if serial is not None or at is not None:
            # One taken before the first flow holds nothing to go back to.
            kept = [each for each in kept if each.notes["status"]["models"]]
            if not kept and len(history) > 1:
                continue
        if (manifest := choose(kept, serial, at)) is None:
            wanted = "that old" if serial is None else f"in snapshot {serial}"
            raise StreamidsError(f"{source} has no model {wanted}; see `streamids model show --history`.")
        chosen[source] = manifest
    if not chosen:
        raise StreamidsError("No snapshot holds a model yet.")
    return chosen
