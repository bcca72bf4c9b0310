"""Run the published experiments, and write docs/reproduction.md.

python -m benchmarks.reproduce                    # everything
python -m benchmarks.reproduce --only grid        # that again, and the rest from the last run
"""

import sys
from pathlib import Path

import click
import orjson
import platformdirs

from streamids.cli import runtime
from streamids.errors import StreamidsError

PAGE = Path(__file__).parents[1] / "docs" / "reproduction.md"
RESULTS = platformdirs.user_cache_path("streamids") / "reproduction"
EXPERIMENTS = ("kdd99", "kdd99_river", "unsw", "unsw_river", "grid", "search", "hybrid", "compression")


@click.command()
@click.option("--only", multiple=True, type=click.Choice(EXPERIMENTS), help="Reuse the others' last results.")
@click.option("--resume", is_flag=True, help="Run only what has no result yet.")
@click.option(
    "--datasets-folder",
    type=click.Path(path_type=Path),
    envvar="STREAMIDS_DATASETS_FOLDER",
    help="As for `streamids datasets`.",
)
def main(only, resume, datasets_folder):
    runtime.configure()
    from benchmarks.reproduction import experiments, files

    try:
        found = files.find(datasets_folder)
    except StreamidsError as error:
        raise click.ClickException(str(error)) from None
    RESULTS.mkdir(parents=True, exist_ok=True)
    results = {}
    for name in EXPERIMENTS:
        # The two UNSW streams must not stand in for each other.
        both = name.startswith("unsw") and "unsw-nb15-train" in found
        kept = RESULTS / f"{name}{'_both' if both else ''}.json"
        if name in only or not (only or resume) or not kept.exists():
            print(f"running {name}", file=sys.stderr)
            given = [found]
            if name == "hybrid":
                given.append(max(results["search"]["birch-svm"], key=lambda tried: tried["test"])["settings"])
            kept.write_bytes(orjson.dumps(getattr(experiments, name)(*given)))
        results[name] = orjson.loads(kept.read_bytes())

    from benchmarks.reproduction.page import render

    PAGE.write_text(render(results), encoding="utf-8")
    print(f"wrote {PAGE}")


if __name__ == "__main__":
    main()
