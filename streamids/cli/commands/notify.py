"""`streamids notify`."""

import logging
import signal
import threading

import click

from streamids.cli.options import with_settings
from streamids.notify.settings import NotifySettings
from streamids.worker.monitoring.logs import start_log


# click's own error for a stray argument would repeat it, and it is likely to be a URL with a secret.
@click.command(context_settings={"allow_extra_args": True})
@click.option("--until-end", "once", is_flag=True, help="Tell of the alerts that are there now, and exit.")
@with_settings(NotifySettings)
def command(settings: NotifySettings, once: bool) -> None:
    """Tell people of each alert, again if its severity rises, and when detection has stopped.

    An http(s) address gets JSON. Slack, Teams, e-mail, syslog and others take Apprise's URLs.
    """
    if not settings.to or click.get_current_context().args:
        raise click.UsageError("give each destination as --to URL, or all of them in STREAMIDS_TO")
    start_log(settings.logging)
    # Libraries log the addresses that they call.
    for handler in logging.getLogger().handlers:
        handler.addFilter(logging.Filter("streamids"))

    from streamids.notify.run import run_notifier

    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    run_notifier(settings, once, stop)
