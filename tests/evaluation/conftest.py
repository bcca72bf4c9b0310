import numpy as np
import orjson
import polars as pl
import pytest
from click.testing import CliRunner

from streamids.cli.main import main
from streamids.formats.sensors.kdd import FIELDS, SENSOR

# The feature that each synthetic attack raises.
SIGNS = {"neptune": "count", "smurf": "srv_count", "satan": "num_root"}


def synthetic_kdd(size, seed):
    random = np.random.default_rng(seed)
    label = random.choice(["normal", *SIGNS], size, p=[0.7, 0.1, 0.1, 0.1])
    columns = {name: [SENSOR.example[name]] * size for name in FIELDS}
    columns["src_bytes"] = random.integers(100, 2000, size)
    for attack, feature in SIGNS.items():
        columns[feature] = random.integers(0, 3, size) + 500 * (label == attack)
    return pl.DataFrame(columns | {"label": label})


@pytest.fixture
def kdd_file(tmp_path):
    def write(name="flows.csv", size=3000, seed=0, change=lambda frame: frame):
        change(synthetic_kdd(size, seed)).write_csv(tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def cli():
    def run(*words, status=0):
        result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return orjson.loads(result.stdout) if "--json" in words else result.output

    return run
