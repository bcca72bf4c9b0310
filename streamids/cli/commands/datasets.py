"""`streamids datasets`: the public benchmarks, in a checked local copy."""

from collections.abc import Iterable
from pathlib import Path

import click

from streamids.cli.options import with_settings
from streamids.cli.tables import print_table
from streamids.cli.terminal import note, progress_bar
from streamids.datasets.catalogue import Part, dataset_of, parts_named
from streamids.datasets.settings import DatasetSettings
from streamids.errors import StreamidsError

_names_argument = click.argument("names", nargs=-1)
_with_folder = with_settings(DatasetSettings, without=("mirror",))


@click.group("datasets", invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """Download KDD99, NSL-KDD and UNSW-NB15, or take them from disk. Alone, it lists them."""
    if context.invoked_subcommand is None:
        with list_command.make_context("list", [], context) as listing:
            list_command.invoke(listing)


@command.command("list")
@_with_folder
def list_command(settings: DatasetSettings) -> None:
    """Show each file, and check those that are here."""
    from streamids.datasets.store import Store

    store = Store(settings.datasets_folder)

    def state(part: Part) -> str:
        if proof := store.check(part):
            return f"here, {proof} matches"
        if store.path(part).exists():
            return "damaged"
        return "to download" if part.addresses else f"to add, from {dataset_of(part).page}"

    print_table(
        ("name", "file", "rows", "state"), [(p.name, p.file, p.rows, state(p)) for p in parts_named()]
    )
    note(f"They are kept in {store.folder}")


@command.command("download")
@_names_argument
@with_settings(DatasetSettings)
def download_command(names: tuple[str, ...], settings: DatasetSettings) -> None:
    """Download the NAMES, or all, and print their paths. What is here already is only checked."""
    from streamids.datasets.download import download
    from streamids.datasets.store import Store

    store, parts, missing = Store(settings.datasets_folder), parts_named(names), []
    for part in parts:
        try:
            if proof := store.check(part):
                note(f"{part.name}: already here, {proof} matches")
            else:
                with progress_bar(part.name) as progress:
                    host = download(part, store, settings.mirror, progress)
                note(f"{part.name}: from {host}, checksum matches")
            click.echo(store.path(part))
        except StreamidsError as error:
            note(f"{part.name}: {error}")
            missing.append(part.name)
    _credit(parts)
    if missing:
        raise StreamidsError(f"still missing: {', '.join(missing)}")


@command.command("add")
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@_with_folder
def add_command(files: tuple[Path, ...], settings: DatasetSettings) -> None:
    """Take benchmark FILES from disk, plain or compressed, under any name."""
    from streamids.datasets.store import Store

    store, parts = Store(settings.datasets_folder), []
    for file in files:
        for part, proof in store.add(file):
            note(f"{part.name}: from {file}, {proof} matches")
            click.echo(store.path(part))
            parts.append(part)
    _credit(parts)


@command.command("path")
@click.argument("names", nargs=-1, required=True)
@_with_folder
def path_command(names: tuple[str, ...], settings: DatasetSettings) -> None:
    """Print the paths of the NAMES, one a line, for use as other commands' FILES."""
    from streamids.datasets.store import Store

    paths = {part.name: Store(settings.datasets_folder).path(part) for part in parts_named(names)}
    if absent := [name for name, path in paths.items() if not path.is_file()]:
        raise StreamidsError(f"not here yet; run `streamids datasets download {' '.join(absent)}`")
    click.echo("\n".join(map(str, paths.values())))


def _credit(parts: Iterable[Part]) -> None:
    for dataset in dict.fromkeys(map(dataset_of, parts)):
        note("")
        note(f"{dataset.name} ({dataset.page}): {dataset.terms} Cite:")
        for citation in dataset.citations:
            note(f"  {citation}")
