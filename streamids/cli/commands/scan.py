"""`streamids scan`: alerts from log files."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import click
import orjson

from streamids.cli import file_runs, summaries
from streamids.cli.options import config_file, with_settings
from streamids.cli.terminal import note, stdout
from streamids.pipeline.settings import StreamSettings

_ALERTS_SHOWN = 50
_LEVELS = ("low", "medium", "high", "critical")
_SEVERITY = click.Choice(_LEVELS, case_sensitive=False)
# 1 is an error, and 2 a wrong command line.
_FOUND = 3


@click.command("scan")
@file_runs.files_argument
@click.option("--alerts", type=file_runs.OUTPUT, help="Write every alert here, as JSON lines.")
@click.option("--report", type=file_runs.OUTPUT, help="Write the alerts and their evidence here, as HTML.")
@click.option(
    "--state",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Go on from the last run with this folder, and read only what is new.",
)
# Named apart from notify's setting, so that a config file's `min_severity` hides nothing here.
@click.option("--min-severity", "least", type=_SEVERITY, default="low", help="Leave out lesser alerts. [low]")
@click.option(
    "--fail-on", type=_SEVERITY, help=f"Exit with status {_FOUND} on an alert this severe, or more."
)
@file_runs.verdicts_option
@file_runs.save_model_option
@file_runs.json_option
@with_settings(StreamSettings, without=("inline_labels", "label_budget", "label_requests_per_hour"))
def command(
    files: tuple[Path, ...],
    alerts: Path | None,
    report: Path | None,
    folder: Path | None,
    least: str,
    fail_on: str | None,
    verdicts: Path | None,
    save_model: Path | None,
    as_json: bool,
    settings: StreamSettings,
) -> None:
    """Find alerts in FILES, with no broker and no labels.

    FILES are logs or folders of them, plain or compressed; - is standard input. Labels in them
    are never learnt from, and serve only to measure the result.
    """
    from streamids.alerts.shapes import shaped
    from streamids.cli.scan.state import ScanState, locked
    from streamids.pipeline.output import Output
    from streamids.pipeline.verdicts import verdict_text

    with ExitStack() as stack:
        state_file = stack.enter_context(locked(folder)) if folder else None
        outputs = (alerts, report, verdicts, state_file)
        lists = (*settings.profiles.indicators, settings.profiles.popular_domains, config_file())
        file_runs.check_outputs((*outputs, save_model), (*files, *settings.baseline, *filter(None, lists)))
        file_runs.check_outputs(outputs, filter(None, [settings.model]))
        state = ScanState(settings.with_detection(inline_labels="none"), state_file)
        run, through = state.run, state.bookmarks.unread if folder else None
        batches = file_runs.read_aloud(
            files, settings.formats, "Scanning", through=through, first=state.flows
        )
        # A live pipe has no end but Ctrl-C.
        live = Path("-") in files and not folder
        if file_runs.on_disk(files):
            done: Iterator[Output] = stack.enter_context(closing(run.process_all(batches)))
        else:
            done = map(run.process, batches)
        with (
            file_runs.output_file(verdicts, live) as sink,
            suppress(*[KeyboardInterrupt] * live),
        ):
            for output in done:
                if sink:
                    sink.write(verdict_text(output.verdicts))
                for alert in _at_least(least, run.new_alerts()) if live else ():
                    note(f"{alert['severity']}: {alert['summary']}")
        summary, found = run.finish(), [*run.alerts.values()]
        shown = _at_least(least, found)
        severities = Counter(alert["severity"] for alert in shown)
        summary |= {"alerts": len(shown), "alerts_by_severity": dict(severities)}

        shape, cautions = settings.alerts.alert_format, _cautions(summary)
        written = [*shown, *state.withdrawn()]
        file_runs.write_file(alerts, (orjson.dumps(shaped(alert, shape)) + b"\n" for alert in written))
        if report:
            from streamids.cli.scan.report import render

            listed, changed = _at_least(least, state.alerts()), run.alerts if state.flows else None
            file_runs.write_file(report, [render(listed, summary, files, cautions, changed)])
        if save_model:
            file_runs.write_file(save_model, [run.stream.dump()])
        if as_json:
            summaries.print_json(summary)
        elif Path("-") not in (*outputs, save_model):
            if shown:
                stdout.print(summaries.alert_list(shown, _ALERTS_SHOWN, explained=True), "")
            if summary["warming_up"]:
                summaries.print_warm_up(summary["alerting"])
            summaries.print_summary(summary)
        for caution in cautions:
            note(caution)
        if summary["verdicts"]:
            summaries.note_unfinished_warm_up(summary)
        # Last, so that a run that fails anywhere is done again, and no alert goes unseen.
        if state_file:
            state.save(state_file, summary["verdicts"])
    if fail_on and _at_least(fail_on, found):
        click.get_current_context().exit(_FOUND)


def _at_least(severity: str, alerts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    wanted = _LEVELS[_LEVELS.index(severity) :]
    return [alert for alert in alerts if alert["severity"] in wanted]


def _cautions(summary: dict[str, Any]) -> list[str]:
    if not summary["warming_up"]:
        return []
    return [
        f"{summary['warming_up']:,} of {summary['verdicts']:,} flows fell in warm-up: the model took them as "
        "normal, and left them unjudged. With --baseline FILE it judges from the first flow."
    ]
