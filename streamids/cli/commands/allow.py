"""`streamids allow`."""

from collections import Counter
from typing import Any

import click

from streamids.cli.confirmation import SteeringSettings, read_moment, send_and_confirm
from streamids.cli.options import with_settings
from streamids.errors import StreamidsError
from streamids.kafka.settings import KafkaSettings

_ALERTS_SHOWN = 20


@click.group()
def command() -> None:
    """Silence the alerts of known traffic, on every worker. Verdicts do not change."""


# The options are named apart from the settings, so that a config file's `port` cannot become part of a rule.
@command.command()
@click.argument("alert_id", metavar="[ALERT]", required=False)
@click.option("--network", "rule_network", metavar="CIDR", help="An address or a network, at either end.")
@click.option(
    "--side", "rule_side", type=click.Choice(["either", "source", "destination"]), help="Which end."
)
@click.option("--peer", "rule_peer", metavar="CIDR", help="The address or network at the other end.")
@click.option("--domain", "rule_domain", metavar="NAME", help="A finding's domain, with its subdomains.")
@click.option("--port", "rule_port", metavar="N[-M]", help="The destination port, or a range.")
@click.option("--protocol", "rule_protocol", metavar="NAME", help="Such as tcp, udp or icmp.")
@click.option("--site", "rule_site", metavar="NAME", help="As given to the workers' --site.")
@click.option("--kind", "rule_kind", metavar="KIND", help="A kind of alert, such as beacon or scan.")
@click.option("--reason", "rule_reason", metavar="TEXT", help="Why, for whoever reads the list later.")
@click.option("--expires", metavar="WHEN", help="A time (UTC), or a span such as 12h or 30d. Default: never.")
@click.option("--preview", is_flag=True, help="Show the alerts that it would silence, and add nothing.")
@with_settings(SteeringSettings)
def add(
    settings: SteeringSettings, alert_id: str | None, expires: str | None, preview: bool, **given: str | None
) -> None:
    """Allow what meets every condition given.

    With an ALERT's id, the rule is the one that covers that alert, and options replace its conditions.
    """
    from streamids.alerts.rule_matching import proposed_rule, would_silence
    from streamids.alerts.rules import AllowRule
    from streamids.cli.summaries import alert_list
    from streamids.cli.terminal import printable, stdout
    from streamids.kafka.clients import check_reachable
    from streamids.worker.control.events import Allow
    from streamids.worker.control.overview import recent_alerts

    fields: dict[str, Any] = {
        name.removeprefix("rule_"): value for name, value in given.items() if value is not None
    }
    if expires:
        fields["expires"] = int(read_moment(expires, "--expires", ahead=True))
    rule = None if alert_id else AllowRule.of(**fields)
    check_reachable(settings.kafka)
    alerts = recent_alerts(settings.kafka) if alert_id or preview else {}
    if rule is None:
        if alert_id not in alerts:
            raise StreamidsError(f"No alert of the last seven days has the id {alert_id!r}.")
        rule = AllowRule.of(**proposed_rule(alerts[alert_id]).model_dump() | fields)
    click.echo(printable(f"{rule.id}  {rule}"))
    if alert_id or preview:
        silenced = would_silence(rule, alerts.values())
        click.echo(f"It {'would silence' if preview else 'silences'} {len(silenced):,} of the recent alerts.")
        stdout.print(alert_list(silenced, _ALERTS_SHOWN))
    if not preview:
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
    """Show the rules, and how many anomalous flows and alerts each has silenced."""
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
    overview = read_overview(settings)
    for status in overview.partitions.values():
        for rule in status["alerting"].get("allow_rules", ()):
            silenced[rule["id"]] += rule["silenced"]
            rules.setdefault(rule["id"], {"rule": rule["rule"], "by": None, "time": None})
    alerts = Counter(overview.allowed)
    if as_json:
        for name, rule in rules.items():
            click.echo(json.dumps({"id": name, **rule, "silenced": silenced[name], "alerts": alerts[name]}))
    elif rules:
        print_table(
            ("id", "rule", "flows silenced", "alerts", "added by", "added (UTC)"),
            [
                (name, rule["rule"], silenced[name], alerts[name], rule["by"], moment(rule["time"]))
                for name, rule in rules.items()
            ],
        )
    else:
        note("There are no allow rules.")
