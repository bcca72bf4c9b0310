"""`streamids evaluate`: prequential evaluation on labelled files."""

from pathlib import Path
from typing import Any

import click

from streamids.cli import file_runs, summaries
from streamids.cli.options import with_settings
from streamids.pipeline.settings import StreamSettings


def _label_settings(_context: click.Context, _option: click.Parameter, text: str) -> dict[str, Any]:
    try:
        share = float(text.removesuffix("%").replace(",", ".")) / 100
    except ValueError:
        share = -1
    if not 0 <= share <= 1 or (share and not text.endswith("%")):
        raise click.BadParameter("give a percentage, such as 100%, 1% or 0%")
    return {"inline_labels": {0: "none", 1: "all"}.get(share, "requested"), "label_budget": share}  # type: ignore[call-overload]


@click.command("evaluate")
@file_runs.files_argument
@click.option(
    "--labels",
    default="100%",
    metavar="PERCENT",
    callback=_label_settings,
    help="Share of labels that the detector may ask for and learn from. All are used to measure it. [100%]",
)
@file_runs.verdicts_option
@file_runs.save_model_option
@file_runs.json_option
@with_settings(StreamSettings, without=("inline_labels", "label_budget", "label_requests_per_hour"))
def command(
    files: tuple[Path, ...],
    labels: dict[str, Any],
    verdicts: Path | None,
    save_model: Path | None,
    as_json: bool,
    settings: StreamSettings,
) -> None:
    """Test and then train on the labelled FILES, and report how well the detector did."""
    from streamids.evaluation.run import FileRun
    from streamids.pipeline.verdicts import verdict_text

    file_runs.check_outputs((verdicts, save_model), (*files, *settings.baseline))
    run = FileRun(settings.with_detection(**labels))
    with file_runs.output_file(verdicts) as sink:
        for parsed in file_runs.read_aloud(files, settings.formats, "Evaluating"):
            output = run.process(parsed)
            if sink:
                sink.write(verdict_text(output.verdicts))
    summary = run.finish()
    if save_model:
        file_runs.write_file(save_model, [run.stream.dump()])
    summaries.note_unfinished_warm_up(summary)
    (summaries.print_json if as_json else summaries.print_summary)(summary)
