"""`streamids generate`: synthetic traffic to try things on."""

from pathlib import Path

import click

from streamids.cli import file_runs
from streamids.cli.terminal import note


@click.command("generate")
@click.argument("output", type=file_runs.OUTPUT)
@click.option("--labelled", is_flag=True, help="Say in each record whether it is an attack.")
@click.option("--names", is_flag=True, help="Write DNS, TLS and HTTP records among the flows.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Another seed gives another network.")
def command(output: Path, labelled: bool, names: bool, seed: int) -> None:
    """Write a synthetic day of Zeek conn logs, with five attacks, to OUTPUT (- is standard output)."""
    from streamids.synthetic.scenarios import named_demo
    from streamids.synthetic.zeek import mixed_lines, zeek_lines

    file_runs.check_outputs([output], [])
    day = named_demo(seed)
    lines = mixed_lines(day, labelled=labelled) if names else zeek_lines(day.flows, labelled=labelled)
    file_runs.write_file(output, [b"\n".join(lines), b"\n"])
    with_names = f", and {day.named.height:,} records of names" if names else ""
    note(f"Wrote {day.flows.height:,} synthetic flows{with_names}.")
