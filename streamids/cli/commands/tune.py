"""`streamids tune`: a grid search over the autoencoder's hidden width and dropout."""

from pathlib import Path

import click

from streamids.cli import file_runs, summaries
from streamids.cli.options import leaf_fields, with_settings
from streamids.cli.tables import print_table
from streamids.cli.terminal import note, stdout
from streamids.detectors.settings import DetectorSettings
from streamids.evaluation.settings import GridSettings

_USED = ("seed", "hidden_layers", "corruption", "learning_rate")


@click.command("tune")
@file_runs.files_argument
@click.option(
    "--train",
    multiple=True,
    required=True,
    type=file_runs.INPUT,
    help="Train on this file, less its attacks.",
)
@file_runs.json_option
@with_settings(
    GridSettings, without=tuple(name for name, _ in leaf_fields(DetectorSettings) if name not in _USED)
)
def command(files: tuple[Path, ...], train: tuple[Path, ...], as_json: bool, settings: GridSettings) -> None:
    """Find the autoencoder's best hidden width and dropout, by ROC-AUC on the labelled FILES."""
    from streamids.evaluation.grid import grid_search, labelled_rows

    space, normal, test = labelled_rows(
        file_runs.read_aloud(train, settings.formats, "Reading"),
        file_runs.read_aloud(files, settings.formats, "Reading"),
        settings.features,
    )
    widths, dropouts = sorted(set(settings.widths)), sorted(set(settings.dropouts))
    note(f"Training {len(widths) * len(dropouts)} candidates together on {normal.size:,} records")
    candidates = grid_search(space, normal, test, widths, dropouts, settings.detection, settings.epochs)
    best = max(candidates, key=lambda candidate: candidate.roc_auc)
    if as_json:
        summaries.print_json({"best": best._asdict(), "candidates": [one._asdict() for one in candidates]})
        return
    print_table(
        ["hidden width", *(f"dropout {dropout:g}" for dropout in dropouts)],
        [[width, *(f"{c.roc_auc:.4f}" for c in candidates if c.hidden_width == width)] for width in widths],
    )
    stdout.print(
        f"\nBest ROC-AUC {best.roc_auc:.4f}: --hidden-width {best.hidden_width:g} --dropout {best.dropout:g}"
    )
