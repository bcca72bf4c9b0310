"""`streamids allow`."""

from collections import Counter
from typing import Any

import click

from streamids.cli.confirmation import SteeringSettings, read_moment, send_and_confirm
from streamids.cli.options import with_settings
from streamids.errors import StreamidsError
from streamids.kafka.settings import KafkaSettings


@click.group()
def command() -> None:
    """Silence the alerts of known traffic, on every worker. Verdicts do not change."""


@command.command()
@click.option("--network", "cidr", metavar="CIDR", help="An address or a network, at either end of the flow.")
@click.option(
    "--side", type=click.Choice(["either", "source", "destination"]), default="either", help="Which end."
)
# Named apart from the settings, so that a config file's `port` cannot become part of a rule.
@click.option("--port", "rule_port", metavar="N", help="The destination port.")
@click.option("--protocol", "rule_protocol", metavar="NAME", help="Such as tcp, udp or icmp.")
@click.option("--expires", metavar="WHEN", help="A time (UTC), or a span such as 12h or 30d. Default: never.")
@with_settings(SteeringSettings)
def add(
    settings: SteeringSettings,
    cidr: str | None,
    side: str,
    rule_port: str | None,
    rule_protocol: str | None,
    expires: str | None,
) -> None:
    """Allow the flows that meet every condition given."""
    from streamids.alerts.rules import AllowRule
    from streamids.kafka.clients import check_reachable
    from streamids.worker.control.events import Allow

    until = int(read_moment(expires, "--expires", ahead=True)) if expires else None
    rule = AllowRule.of(network=cidr, side=side, port=rule_port, protocol=rule_protocol, expires=until)
    check_reachable(settings.kafka)
    click.echo(f"{rule.id}  {rule}")
    send_and_confirm(settings, Allow(rule=rule), "Allowed")


@command.command()
@click.argument("rule_id", metavar="ID")
@with_settings(SteeringSettings)
def remove(settings: SteeringSettings, rule_id: str) -> None:
    """End a rule."""
    from streamids.kafka.clients import check_reachable
    from streamids.worker.control.events import Revoke
    from streamids.worker.control.overview import standing_rules

    check_reachable(settings.kafka)
    if rule_id not in standing_rules(settings.kafka):
        raise StreamidsError(
            f"No rule {rule_id!r} was added here; see `streamids allow list`. "
            "A rule in the workers' settings is removed there."
        )
    send_and_confirm(settings, Revoke(rule_id=rule_id), "Removed")


@command.command("list")
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
@with_settings(KafkaSettings)
def list_rules(settings: KafkaSettings, as_json: bool) -> None:
    """Show the rules, and how many anomalous flows each has silenced."""
    import json

    from streamids.cli.tables import moment, print_table
    from streamids.cli.terminal import note
    from streamids.kafka.clients import check_reachable
    from streamids.worker.control.overview import read_overview, standing_rules

    check_reachable(settings)
    rules: dict[str, dict[str, Any]] = {
        name: {"rule": str(event.rule), "by": event.by, "time": event.time}
        for name, event in standing_rules(settings).items()
    }
    silenced: Counter[str] = Counter()
    for status in read_overview(settings).partitions.values():
        for rule in status["alerting"].get("allow_rules", ()):
            silenced[rule["id"]] += rule["silenced"]
            rules.setdefault(rule["id"], {"rule": rule["rule"], "by": None, "time": None})
    if as_json:
        for name, rule in rules.items():
            click.echo(json.dumps({"id": name, **rule, "silenced": silenced[name]}))
    elif rules:
        print_table(
            ("id", "rule", "silenced", "added by", "added (UTC)"),
            [
                (name, rule["rule"], silenced[name], rule["by"], moment(rule["time"]))
                for name, rule in rules.items()
            ],
        )
    else:
        note("There are no allow rules.")
