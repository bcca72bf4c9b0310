"""`streamids console`: the triage page."""

import click

from streamids.cli.options import with_settings
from streamids.cli.terminal import note
from streamids.web.settings import ConsoleSettings


@click.command("console")
@with_settings(ConsoleSettings)
def command(settings: ConsoleSettings) -> None:
    """Serve the triage page: alerts, label requests and the health of every partition."""
    import asyncio
    import signal

    from streamids.kafka.clients import check_reachable
    from streamids.web.feed import following
    from streamids.web.picture import Picture
    from streamids.web.server import serving

    async def serve() -> None:
        stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        async with serving(settings, picture) as address:
            note(f"The triage page is at {address}")
            await stop.wait()

    check_reachable(settings.kafka)
    picture = Picture()
    with following(settings.kafka, picture):
        asyncio.run(serve())
