"""`streamids read`: what streamids makes of a file."""

import sys
from pathlib import Path

import click

from streamids.cli.options import with_settings
from streamids.cli.terminal import note, progress_bar
from streamids.errors import StreamidsError
from streamids.formats.settings import FormatSettings

_REJECTS_SHOWN = 100


@click.command("read")
@click.argument("files", nargs=-1, required=True, type=click.Path(allow_dash=True, path_type=Path))
@with_settings(FormatSettings)
def command(files: tuple[Path, ...], settings: FormatSettings) -> None:
    """Print each flow in FILES as one normalised JSON line.

    FILES are logs, tables or folders of them, plain or compressed; - is standard input. The format,
    bad rows and the final counts go to standard error.
    """
    from streamids.formats.files import read_files
    from streamids.formats.printing import json_lines

    flows = rejected = skipped = 0
    with progress_bar("Reading") as progress:
        # A bar would garble flows that go to the same terminal.
        for parsed in read_files(files, settings, None if sys.stdout.isatty() else progress):
            for text in parsed.notes:
                note(text)
            for reject in parsed.rejects[: max(_REJECTS_SHOWN - rejected, 0)]:
                note(f"{reject.file}:{reject.index}: {reject.cause}")
            sys.stdout.buffer.write(json_lines(parsed.records))
            sys.stdout.buffer.flush()
            flows += sum(records.frame.height for records in parsed.records)
            rejected += len(parsed.rejects)
            skipped += parsed.skipped
    shown = f" (the first {_REJECTS_SHOWN} are shown)" if rejected > _REJECTS_SHOWN else ""
    note(f"{flows:,} flows, {skipped:,} skipped, {rejected:,} rejected{shown}")
    if rejected and not flows:
        raise StreamidsError("no flow could be read")
