"""`streamids read`: what streamids makes of a file."""

import sys
from pathlib import Path

import click

from streamids.cli.file_runs import check_outputs, files_argument, on_disk, read_aloud
from streamids.cli.options import with_settings
from streamids.cli.terminal import note
from streamids.formats.settings import FormatSettings


@click.command("read")
@files_argument
@with_settings(FormatSettings)
def command(files: tuple[Path, ...], settings: FormatSettings) -> None:
    """Print each flow in FILES as one normalised JSON line.

    FILES are logs, tables or folders of them, plain or compressed; - is standard input. The format,
    bad rows and the final counts go to standard error.
    """
    from streamids.evaluation.overlap import overlapped
    from streamids.formats.printing import json_lines
    from streamids.formats.records import Parsed

    check_outputs([Path("-")], files)
    flows = rejected = skipped = 0
    # A bar would garble flows that go to the same terminal.
    batches = read_aloud(files, settings, "Reading", bar=not sys.stdout.isatty())

    def with_text(parsed: Parsed) -> tuple[Parsed, bytes]:
        return parsed, json_lines(parsed.records)

    for parsed, text in overlapped(with_text, batches, 2) if on_disk(files) else map(with_text, batches):
        sys.stdout.buffer.write(text)
        sys.stdout.buffer.flush()
        flows += sum(records.frame.height for records in parsed.records)
        rejected += len(parsed.rejects)
        skipped += parsed.skipped
    note(f"flows: {flows:,}; skipped: {skipped:,}; rejected: {rejected:,}")
