"""`streamids evaluate`: prequential evaluation on labelled files, of one detector or several."""

import shlex
from pathlib import Path
from typing import Any

import click

from streamids.cli import file_runs, summaries
from streamids.cli.options import variable, with_settings
from streamids.cli.recipe import command_line, flags_of
from streamids.cli.tables import print_table
from streamids.cli.terminal import note, stdout
from streamids.detectors.registry import DETECTORS, EVALUATE_ONLY, known_detector
from streamids.detectors.settings import DetectorSettings
from streamids.evaluation.tables import Summary, Table, detector_results, quality_table, recall_table
from streamids.pipeline.settings import StreamSettings

_DEFAULT_DETECTOR = DetectorSettings.model_fields["detector"].default
_SET_HERE = ("detector", "inline_labels", "label_budget", "label_requests_per_hour")


def _label_share(_context: click.Context, _option: click.Parameter, text: str) -> float:
    try:
        share = float(text.removesuffix("%").replace(",", ".")) / 100
    except ValueError:
        share = -1
    if not 0 <= share <= 1 or (share and not text.endswith("%")):
        raise click.BadParameter("give a percentage, such as 100%, 1% or 0%")
    return share


def _detector_names(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    try:
        names = [known_detector(name) for item in given for name in item.replace(",", " ").split()]
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    return list(dict.fromkeys(names or [_DEFAULT_DETECTOR]))


@click.command("evaluate")
@file_runs.files_argument
@click.option(
    "--detector",
    multiple=True,
    envvar=variable("detector"),
    callback=_detector_names,
    help=f"One of: {', '.join(DETECTORS)}. Repeat it to compare several. [{_DEFAULT_DETECTOR}]",
)
@click.option(
    "--labels",
    default="100%",
    metavar="PERCENT",
    callback=_label_share,
    help="Share of labels that the detector may ask for and learn from. All are used to measure it. [100%]",
)
@click.option(
    "--train", multiple=True, type=file_runs.INPUT, help="Train once on this file, and only test on FILES."
)
@click.option("--keep-learning", is_flag=True, help="After --train, go on learning from FILES.")
@click.option("--report", type=file_runs.OUTPUT, help="Write tables and figures here, as one HTML page.")
@file_runs.verdicts_option
@file_runs.save_model_option
@file_runs.json_option
@with_settings(StreamSettings, without=_SET_HERE)
def command(
    files: tuple[Path, ...],
    detector: list[str],
    labels: float,
    train: tuple[Path, ...],
    keep_learning: bool,
    report: Path | None,
    verdicts: Path | None,
    save_model: Path | None,
    as_json: bool,
    settings: StreamSettings,
) -> None:
    """Test and then train on the labelled FILES, and report how well each detector did."""
    from streamids.evaluation.comparison import Comparison
    from streamids.formats.gathering import gathered
    from streamids.pipeline.verdicts import verdict_text

    if report:
        # Here, so that a missing extra is named before the run.
        from streamids.evaluation.report.page import Recipe, render
    if len(detector) > 1 and (verdicts or save_model or settings.model):
        raise click.UsageError("--verdicts, --save-model and --model take one --detector")
    if (save_model or settings.baseline) and (unstorable := EVALUATE_ONLY.intersection(detector)):
        raise click.UsageError(f"{min(unstorable)} takes neither --save-model nor --baseline; try --train")
    file_runs.check_outputs((verdicts, save_model, report), (*files, *train, *settings.baseline))
    if settings.model:
        file_runs.check_outputs((verdicts, report), [settings.model])

    inline = "none" if labels == 0 else "all" if labels == 1 else "requested"
    each = [
        settings.with_detection(detector=name, inline_labels=inline, label_budget=labels) for name in detector
    ]
    comparison = Comparison(each, traced=report is not None)
    if train:
        comparison.train(file_runs.read_aloud(train, settings.formats, "Training"), keep_learning)
    with file_runs.output_file(verdicts) as sink:
        batches = file_runs.read_aloud(files, settings.formats, "Evaluating")
        # On one thread, so that each detector's CPU time is its own.
        for parsed in gathered(batches) if file_runs.on_disk(files) else batches:
            given = comparison.process(parsed)
            if sink:
                sink.write(verdict_text(given[0]))
    summary = comparison.finish()

    if save_model:
        stream = comparison.contenders[0].run.stream
        stream.frozen = False
        file_runs.write_file(save_model, [stream.dump()])
    for result in detector_results(summary):
        summaries.note_unfinished_warm_up(result)
    if summary["verdicts"] and not summary["labels"]:
        note(
            "No flow has a label, so there is nothing to measure against; see --label-column, or use `scan`."
        )
    (summaries.print_json if as_json else _print_tables)(summary)
    if report:
        share = f"{labels * 100:g}%"
        words: list[Any] = ["evaluate", *files, "--labels", share]
        words += [word for name in detector for word in ("--detector", name)]
        words += [word for path in train for word in ("--train", path)] + ["--keep-learning"] * keep_learning
        words += [word for _, given_as in flags_of(settings, changed_only=True) for word in given_as]
        recipe = Recipe(
            command=command_line([*words, "--report", report]),
            files=files,
            train=train,
            frozen=bool(train) and not keep_learning,
            labels=share,
            settings=[shlex.join(words) for name, words in flags_of(settings) if name not in _SET_HERE],
        )
        file_runs.write_file(report, [render(comparison, summary, recipe)])
        note(f"Wrote {report}")


def _print_tables(summary: Summary) -> None:
    summaries.print_counts(*detector_results(summary))
    if not summary["labels"]:
        return
    # There are fewer detectors than measures, so a terminal fits them better as columns.
    headings, rows = quality_table(summary)
    names, *measures = map(list, zip(["", *headings[1:]], *rows, strict=True))
    for table in (
        Table(names, measures),
        recall_table(summary, "families"),
        recall_table(summary, "classes"),
    ):
        if table.rows:
            stdout.print()
            print_table(*table)
