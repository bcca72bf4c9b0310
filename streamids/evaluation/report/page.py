"""The page: tables, figures, and what it takes to get them again."""

import base64
import hashlib
import platform
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

import jinja2

from streamids.detectors.registry import EVALUATE_ONLY
from streamids.evaluation.comparison import Comparison
from streamids.evaluation.report.figures import draw
from streamids.evaluation.tables import Summary, detector_results, quality_table, recall_table

_LIBRARIES = ("streamids", "jax", "numpy", "polars", "scikit-learn")


@dataclass(frozen=True)
class Recipe:
    command: str
    files: Sequence[Path]
    train: Sequence[Path]
    frozen: bool
    labels: str
    settings: Sequence[str]
    """Every setting that has a value, as its flag."""


def render(comparison: Comparison, summary: Summary, recipe: Recipe) -> bytes:
    traces = {contender.name: contender.trace for contender in comparison.contenders if contender.trace}
    judged = any(result["accuracy"] is not None for result in detector_results(summary))
    libraries = [*_LIBRARIES, *(["river"] if EVALUATE_ONLY & traces.keys() else [])]
    installed = {name: found.version for name in libraries for found in distributions(name=name)}
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["svg"] = lambda svg: "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
    page = environment.get_template("page.html").render(
        summary=summary,
        recipe=recipe,
        detectors=len(traces),
        quality=quality_table(summary),
        families=recall_table(summary, "families"),
        classes=recall_table(summary, "classes"),
        figures=draw(traces, comparison.baseline_timelines["last-label"]) if judged else None,
        checksums={path: _sha256(path) for path in (*recipe.train, *recipe.files) if path.is_file()},
        versions={"Python": platform.python_version(), **installed},
    )
    return page.encode(errors="replace")


def _sha256(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
