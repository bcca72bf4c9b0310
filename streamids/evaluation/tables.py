"""A comparison's summary as tables of text, for the terminal and the report alike."""

from collections.abc import Callable
from typing import Any, NamedTuple

Summary = dict[str, Any]


class Table(NamedTuple):
    headings: list[str]
    rows: list[list[str]]


def _share(value: float) -> str:
    return f"{value:.4f}"


_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "accuracy": ("accuracy", _share),
    "precision": ("precision", _share),
    "recall": ("recall", _share),
    "f1": ("F1", _share),
    "mean_window_f1": ("mean window F1", _share),
    "false_positive_rate": ("false-positive rate", _share),
    "kappa": ("kappa", _share),
    "roc_auc": ("ROC-AUC", _share),
    "macro_f1": ("macro-F1", _share),
    "labels_used": ("labels used", "{:,}".format),
    "cpu_seconds": ("CPU seconds", "{:.1f}".format),
    "model_bytes": ("model kB", lambda size: f"{size / 1000:,.0f}"),
}


def detector_results(summary: Summary) -> list[Summary]:
    return summary.get("detectors", [summary])


def quality_table(summary: Summary) -> Table:
    """A row per detector, then per baseline. Columns that no row has are left out."""
    results = {result["detector"]: result for result in detector_results(summary)}
    results |= {
        name: result for name, result in summary["baselines"].items() if result["accuracy"] is not None
    }
    columns = {
        key: column
        for key, column in _COLUMNS.items()
        if any(r.get(key) is not None for r in results.values())
    }
    return Table(
        ["detector", *(heading for heading, _ in columns.values())],
        [
            [
                name,
                *(
                    "-" if result.get(key) is None else show(result[key])
                    for key, (_, show) in columns.items()
                ),
            ]
            for name, result in results.items()
        ],
    )


def recall_table(summary: Summary, grouping: str) -> Table:
    """`grouping` is `classes` or `families`. Warm-ups differ, so the count is the largest of any detector."""
    found = {result["detector"]: result[grouping] or {} for result in detector_results(summary)}
    sizes = {
        name: max(recalls[name]["records"] for recalls in found.values() if name in recalls)
        for name in {name for recalls in found.values() for name in recalls}
    }
    return Table(
        ["attack class" if grouping == "classes" else "attack family", "records", *found],
        [
            [name, f"{size:,}", *(_share(r[name]["recall"]) if name in r else "-" for r in found.values())]
            for name, size in sorted(sizes.items(), key=lambda entry: (-entry[1], entry[0]))
        ],
    )
