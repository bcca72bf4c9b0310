"""`streamids tail`."""

import json
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import islice

import click
import orjson

from streamids.cli.options import with_settings
from streamids.kafka.settings import KafkaSettings

_LAST_ON_A_TERMINAL = 20
_LINES_AT_ONCE = 1000


@click.command()
@click.argument("name", metavar="TOPIC")
@click.option("--json", "as_json", is_flag=True, help="One JSON value a line.")
@click.option(
    "-n", "--last", type=click.IntRange(0, 1_000_000), metavar="N", help="Start with the last N messages."
)
@click.option("--from-start", is_flag=True, help="Start with the oldest message.")
@click.option("--until-end", "stop", is_flag=True, help="Stop at the present end, rather than follow.")
@with_settings(KafkaSettings)
def command(
    settings: KafkaSettings, name: str, as_json: bool, last: int | None, from_start: bool, stop: bool
) -> None:
    """Show a topic's committed messages as they come.

    TOPIC is alerts, verdicts, metrics, rejects, labels, label-requests or flows, or any topic's
    full name. A terminal starts with the last 20 messages; a pipe or a file gets them all.
    """
    if from_start and last is not None:
        raise click.UsageError("give --last or --from-start, not both")
    if last is None and not from_start and sys.stdout.isatty():
        last = _LAST_ON_A_TERMINAL

    from streamids.cli.topic_views import heading_line, table_line
    from streamids.kafka.clients import check_reachable
    from streamids.kafka.reader import TopicReader
    from streamids.kafka.topics import PLANS

    own = name.removeprefix(settings.topic(""))
    line = partial(_json_line, escape=sys.stdout.isatty()) if as_json else partial(table_line, own)
    check_reachable(settings)
    with (
        suppress(KeyboardInterrupt),
        TopicReader(settings, settings.topic(own) if own in PLANS else name) as reader,
    ):
        if not as_json and (heading := heading_line(own)):
            click.echo(heading)
        _print(
            (message.value() for message in (reader.to_end() if last is None else reader.last(last))), line
        )
        while not stop:
            _print((message.value() for message in reader.poll(0.5)), line)


def _print(values: Iterable[bytes | None], line: Callable[[bytes | None], str]) -> None:
    lines = map(line, values)
    while some := list(islice(lines, _LINES_AT_ONCE)):
        click.echo("\n".join(some))


def _json_line(value: bytes | None, escape: bool) -> str:
    """What is not JSON becomes a JSON string."""
    if value is None:
        return "null"
    try:
        message = orjson.loads(value)
    except orjson.JSONDecodeError:
        return json.dumps(value.decode(errors="backslashreplace"))
    if escape:  # JSON may hold raw characters that drive a terminal
        return json.dumps(message, separators=(",", ":"))
    return value.replace(b"\n", b"").replace(b"\r", b"").decode()
