"""`streamids scan`: alerts from log files."""

from contextlib import suppress
from pathlib import Path

import click
import orjson

from streamids.cli import file_runs, summaries
from streamids.cli.options import with_settings
from streamids.cli.terminal import note, stdout
from streamids.pipeline.settings import StreamSettings

_ALERTS_SHOWN = 50


@click.command("scan")
@file_runs.files_argument
@click.option("--alerts", type=file_runs.OUTPUT, help="Write every alert here, as JSON lines.")
@file_runs.verdicts_option
@file_runs.save_model_option
@file_runs.json_option
@with_settings(StreamSettings, without=("inline_labels", "label_budget", "label_requests_per_hour"))
def command(
    files: tuple[Path, ...],
    alerts: Path | None,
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
    from streamids.evaluation.run import FileRun
    from streamids.pipeline.verdicts import verdict_text

    file_runs.check_outputs((alerts, verdicts, save_model), (*files, *settings.baseline))
    run = FileRun(settings.with_detection(inline_labels="none"))
    live = Path("-") in files
    # A live pipe has no end but Ctrl-C.
    with file_runs.output_file(verdicts) as sink, suppress(*[KeyboardInterrupt] * live):
        for parsed in file_runs.read_aloud(files, settings.formats, "Scanning"):
            output = run.process(parsed)
            if sink:
                sink.write(verdict_text(output.verdicts))
            for alert in run.new_alerts() if live else ():
                note(f"{alert['severity']}: {alert['summary']}")
    summary = run.finish()
    shape = settings.alerts.alert_format
    file_runs.write_file(
        alerts, (orjson.dumps(shaped(alert, shape)) + b"\n" for alert in run.alerts.values())
    )
    if save_model:
        file_runs.write_file(save_model, [run.stream.dump()])
    summaries.note_unfinished_warm_up(summary)
    if as_json:
        summaries.print_json(summary)
    elif Path("-") not in (alerts, verdicts, save_model):
        if run.alerts:
            stdout.print(summaries.alert_list(run.alerts.values(), _ALERTS_SHOWN, explained=True), "")
        summaries.print_warm_up(summary["alerting"])
        summaries.print_summary(summary)
