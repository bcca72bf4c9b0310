"""`streamids generate`: synthetic traffic to try things on."""

from pathlib import Path

import click

from streamids.cli import file_runs
from streamids.cli.terminal import note


@click.command("generate")
@click.argument("output", type=file_runs.OUTPUT)
@click.option("--labelled", is_flag=True, help="Say in each record whether it is an attack.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Another seed gives another network.")
def command(output: Path, labelled: bool, seed: int) -> None:
    """Write a synthetic day of Zeek conn logs, with five attacks, to OUTPUT (- is standard output)."""
    from streamids.synthetic.scenarios import demo
    from streamids.synthetic.zeek import zeek_lines

    file_runs.check_outputs([output], [])
    lines = zeek_lines(demo(seed), labelled=labelled)
    file_runs.write_file(output, [b"\n".join(lines), b"\n"])
    note(f"Wrote {len(lines):,} synthetic flows.")
