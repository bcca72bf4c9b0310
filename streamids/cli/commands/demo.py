"""`streamids demo`: the whole system, with nothing else installed."""

from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from streamids.cli import file_runs, summaries
from streamids.cli.options import given_flags, with_settings
from streamids.cli.terminal import note, stderr, stdout
from streamids.pipeline.settings import StreamSettings

if TYPE_CHECKING:
    from streamids.formats.files import Messages

# Slow enough to watch.
_WATCHED_RATE = 2500
_GENERATED_LOT = 500
_ALERTS_SHOWN = 8


@click.command("demo")
@click.argument("files", nargs=-1, type=file_runs.INPUT)
@click.option("--stay", is_flag=True, help="Keep the worker and the triage page running until Ctrl-C.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="The page's port. Default: a free one."
)
@click.option("--rate", type=click.FloatRange(0, min_open=True), help="Flows a second.")
@file_runs.verdicts_option
@file_runs.json_option
@with_settings(StreamSettings)
def command(
    files: tuple[Path, ...],
    stay: bool,
    port: int,
    rate: float | None,
    verdicts: Path | None,
    as_json: bool,
    settings: StreamSettings,
) -> None:
    """Replay FILES, or synthetic traffic, through the real worker on an embedded broker."""
    from streamids.cli.demo.system import Demo
    from streamids.formats.files import read_messages

    file_runs.check_outputs([verdicts], (*files, *settings.baseline))
    flags = given_flags(StreamSettings)
    watched = not files and stderr.is_terminal and not as_json
    demo = Demo(port, rate or (_WATCHED_RATE if watched else None), stay)
    if files:
        batches = read_messages(files, settings.formats, demo.view.advance)
    else:
        note("This is synthetic traffic: an office's day, with five attacks and a harmless nightly backup.")
        batches = _generated(settings.detection.seed, demo.view.advance)
        if settings.detection.detector == "adaptive":
            note("The detector sees no labels; they serve only to measure it.")
            _set_default(flags, "--inline-labels", "none")
    # The worker must be told if the first records are a table of the user's own.
    opening = []
    for batch in batches:
        opening.append(batch)
        if batch.values:
            if batch.table:
                _set_default(flags, "--format", "table")
            break
    with file_runs.output_file(verdicts, live=stay) as sink:
        summary, alerts = demo.run(chain(opening, batches), flags, sink)
    summaries.note_unfinished_warm_up(summary)
    if as_json:
        summaries.print_json(summary | {"synthetic": not files})
    elif verdicts != Path("-"):
        if alerts:
            stdout.print(summaries.alert_list(alerts, _ALERTS_SHOWN), "")
        summaries.print_summary(summary)
        if not stay:
            note("To look around the triage page afterwards, run `streamids demo --stay`.")


def _set_default(flags: list[str], name: str, value: str) -> None:
    if not any(flag.partition("=")[0] == name for flag in flags):
        flags.append(f"{name}={value}")


def _generated(seed: int, progress: Callable[[int, int], None]) -> Iterator["Messages"]:
    from streamids.formats.files import Messages
    from streamids.synthetic.scenarios import named_demo
    from streamids.synthetic.zeek import mixed_lines

    lines = mixed_lines(named_demo(seed))
    for start in range(0, len(lines), _GENERATED_LOT):
        yield Messages(lines[start : start + _GENERATED_LOT])
        progress(start + _GENERATED_LOT, len(lines))
