"""`streamids label`."""

from datetime import UTC, datetime

import click

from streamids.cli.confirmation import SteeringSettings
from streamids.cli.options import with_settings
from streamids.errors import StreamidsError


@click.command()
@click.argument("labelled_id", metavar="ID")
@click.argument("label", type=click.Choice(["benign", "attack"], case_sensitive=False))
@click.option("--class", "attack_class", metavar="NAME", help="The kind of attack.")
@click.option("--by", metavar="NAME", help="Who says so. Default: your user name.")
@with_settings(SteeringSettings)
def command(
    settings: SteeringSettings, labelled_id: str, label: str, attack_class: str | None, by: str | None
) -> None:
    """Teach every model that an alert or a verdict was benign, or an attack.

    ID is an alert's (alert-...) or a verdict's (TOPIC:PARTITION:OFFSET), from the last seven days.
    To correct a label, give another.
    """
    if attack_class and label == "benign":
        raise click.UsageError("--class names an attack, so it cannot go with benign")

    import json

    from streamids.cli.terminal import note, printable
    from streamids.kafka.clients import check_reachable
    from streamids.worker.control.client import send_label
    from streamids.worker.control.events import current_user
    from streamids.worker.labels.message import read_label

    fields = {"id": labelled_id, "label": label, "attack_class": attack_class, "by": by or current_user()}
    message = read_label(json.dumps(fields | {"time": datetime.now(UTC).isoformat()}).encode())
    check_reachable(settings.kafka)
    receipt = send_label(settings.kafka, message, settings.wait)
    if receipt is None:
        note("Sent. No worker has confirmed it yet. If it is of no use, `streamids tail rejects` will say.")
    elif receipt["outcome"] in ("taught", "repeated", "waiting"):
        click.echo(printable(f"{message.id} is labelled {label}: {receipt['detail']}."))
    else:
        raise StreamidsError(printable(f"{message.id} was not labelled: {receipt['detail']}."))
