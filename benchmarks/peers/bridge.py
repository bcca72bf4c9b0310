"""Hands the product's features to a peer, in the peers' own environment."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from streamids.detectors.adaptive.scaler import on_log_scale
from streamids.formats.records import ATTACK

ROOT = Path(__file__).parents[2]
PYTHON = ROOT / ".venv-peers" / "bin" / "python"


def ask(module, job, **given):
    if not PYTHON.exists():
        sys.exit(f"{PYTHON} is missing: run `make .venv-peers/installed`")
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "input.npz"), Path(folder, "output.npz")
        np.savez(source, **given)
        command = [PYTHON, "-m", f"benchmarks.peers.{module}", job, source, target]
        subprocess.run(command, cwd=ROOT, check=True, stdout=sys.stderr)
        return {name: value[()] for name, value in np.load(target).items()}


def matrices(space, baseline, stream):
    """Numbers on the same log scale as `adaptive`'s and in the baseline's range, and categories one-hot.

    Categories that neither part holds are left out: they would only slow a peer and dilute its trees.
    """
    rows = baseline.followed_by(stream)
    numeric = np.nan_to_num(on_log_scale(space, rows).numeric)
    low, high = numeric[: baseline.size].min(0), numeric[: baseline.size].max(0)
    hot = [rows.codes[:, [place]] == np.unique(rows.codes[:, place]) for place in range(len(space.slots))]
    matrix = np.hstack([(numeric - low) / np.where(high > low, high - low, 1), *hot], dtype=np.float64)
    return {"baseline": matrix[: baseline.size], "stream": matrix[baseline.size :]}


def write_arff(space, rows, path):
    """MOA's own format, with categories as nominal attributes. A row of unknown truth is written benign."""
    header = ["@relation flows", *(f"@attribute {name} numeric" for name in space.numeric)]
    for name, slots in zip((*space.categorical, "attack"), (*space.slots, 2), strict=True):
        header.append(f"@attribute {name} {{{','.join(map(str, range(slots)))}}}")
    numbers = pl.DataFrame(rows.numeric, schema=list(space.numeric), orient="row").fill_nan(None)
    codes = pl.DataFrame(np.column_stack([rows.codes, rows.label == ATTACK]), orient="row")
    with path.open("wb") as file:
        file.write("\n".join([*header, "@data\n"]).encode())
        file.flush()
        numbers.hstack(codes).write_csv(file, include_header=False, null_value="?")
