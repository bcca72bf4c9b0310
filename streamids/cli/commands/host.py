"""`streamids host`."""

import click

from streamids.cli.options import with_settings
from streamids.kafka.settings import KafkaSettings

_ROWS_IN_TEXT, _ROWS_IN_JSON = 20, 10_000


@click.command("host")
@click.argument("address")
@click.option("--site", "site_name", metavar="NAME", help="Only at this site. Default: each that knows it.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object for each site, a line each.")
@with_settings(KafkaSettings)
def command(settings: KafkaSettings, address: str, site_name: str | None, as_json: bool) -> None:
    """Show what is known of a host: its alerts, peers, domains and traffic, and what is new.

    ADDRESS may be a domain, or an address outside, to see who talks to it.
    """
    import json

    from streamids.cli.host_text import print_host
    from streamids.kafka.clients import check_reachable
    from streamids.web.hosts import host_reports, read_subject
    from streamids.web.read_once import read_once

    subject = read_subject(address)
    check_reachable(settings)
    most = _ROWS_IN_JSON if as_json else _ROWS_IN_TEXT
    for report in host_reports(read_once(settings), subject, site_name, most):
        if as_json:
            click.echo(json.dumps(report))
        else:
            print_host(report)
