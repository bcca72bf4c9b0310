"""The `streamids` command."""

import importlib
import pkgutil
from typing import Any

import click

from streamids.cli import commands, runtime
from streamids.cli.options import refuse_repeats
from streamids.errors import StreamidsError


class _Streamids(click.Group):
    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        refuse_repeats(context, arguments)
        return super().parse_args(context, arguments)

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` leaves
        except (StreamidsError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(
    cls=_Streamids, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="streamids")
def main() -> None:
    """A streaming network intrusion detector for Kafka."""
    runtime.configure()


for module in pkgutil.iter_modules(commands.__path__):
    main.add_command(importlib.import_module(f"{commands.__name__}.{module.name}").command, module.name)
