"""One self-contained page of ranked alerts with their evidence. It has no script, and fetches nothing."""

import time
from collections import Counter
from collections.abc import Collection, Sequence
from importlib.metadata import version
from pathlib import Path

import jinja2

from streamids.alerts.figures import evidence_rows, figures, size
from streamids.alerts.plots import amount
from streamids.cli.tables import cell, moment
from streamids.pipeline.output import Message

_MOST_SHOWN = 500


def render(
    alerts: Sequence[Message],
    summary: Message,
    files: Sequence[Path],
    cautions: Sequence[str],
    changed: Collection[str] | None,
) -> bytes:
    """`changed` has the ids of this run's alerts, if some of `alerts` may be from earlier runs."""
    ranked = sorted(alerts, key=lambda alert: (-alert["risk"], alert["first_time"] or 0))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        # Shows control characters, such as those that reverse text, rather than obey them.
        finalize=lambda value: value if hasattr(value, "__html__") else cell(value),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"moment": moment, "size": size, "figures": figures, "evidence": evidence_rows}
    environment.filters["figure"] = lambda value: amount(value) if isinstance(value, float) else value
    page = environment.get_template("report.html").render(
        alerts=ranked[:_MOST_SHOWN],
        left_out=len(ranked[_MOST_SHOWN:]),
        severities=Counter(alert["severity"] for alert in ranked),
        summary=summary,
        files=files,
        cautions=cautions,
        changed=changed,
        version=version("streamids"),
        now=time.time(),
    )
    return page.encode(errors="replace")
