"""docs/reproduction.md from the experiments' results."""

import platform
from importlib.metadata import version
from pathlib import Path

import jinja2

from benchmarks.reproduction import causes, published
from streamids.cli.options import flag
from streamids.detectors.birch.settings import BirchSettings

PAPERS_UNSW_ROWS = 257_673
NSL_KDD_ROWS = 125_973


def render(results):
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "share": "{:.3f}".format,
        "percent": lambda share: f"{share * 100:.2f}",
        "whole": "{:,}".format,
        "seconds": lambda time: "" if time is None else f"{time:,.0f}" if time >= 10 else f"{time:.2g}",
        "flags": lambda settings: " ".join(f"{flag(name)} {value}" for name, value in settings.items()),
    }
    kdd99, unsw = (results[name] | results[f"{name}_river"] for name in ("kdd99", "unsw"))
    whole_unsw = next(iter(unsw.values()))["verdicts"] == PAPERS_UNSW_ROWS
    chosen = {
        name: max(tried, key=lambda one: one["validation"]) for name, tried in results["search"].items()
    }
    defaults = BirchSettings().model_dump()
    for row in results["compression"]:
        row["saved"] = 1 - row["centres"] / NSL_KDD_ROWS
    return environment.get_template("page.md.j2").render(
        results=results,
        published=published,
        kdd99=kdd99,
        unsw=unsw,
        whole_unsw=whole_unsw,
        chosen=chosen,
        defaults_are_chosen=all(one["settings"].items() <= defaults.items() for one in chosen.values()),
        chosen_on_test=max(results["search"]["birch-svm"], key=lambda one: one["test"]),
        compression=list(zip(published.COMPRESSION.items(), results["compression"], strict=True)),
        causes=causes.explained(results, kdd99, unsw, whole_unsw),
        machine=f"{platform.system()} on {platform.machine()}",
        versions={name: version(name) for name in ("jax", "scikit-learn", "river")},
    )
