"""A sensor and a detector each take one file and one registry line."""

import shutil
import subprocess
import sys
from pathlib import Path

import orjson

import streamids

SENSOR = """
from streamids.formats.sensor import Sensor


def normalise(cells):
    ends = {"src_ip": cells.address("caller"), "dst_ip": cells.address("callee")}
    return ends | {"src_bytes": cells.count("said")}


SENSOR = Sensor(
    name="toy",
    marks=("caller", "callee"),
    numbers=("said",),
    texts=("caller", "callee"),
    normalise=normalise,
    example={"caller": "10.0.0.1", "callee": "10.0.0.2", "said": 5},
)
"""

DETECTOR = """
import jax.numpy as jnp
import numpy as np

from streamids.detectors.chunk_loop import JittedDetector
from streamids.detectors.contract import CHUNK, Explanation, Scores


class Largest(JittedDetector):
    '''Flags whatever has a feature larger than any before it.'''

    def init(self):
        return np.float32(0)

    def test(self, largest, chunk):
        score = jnp.nanmax(chunk.numeric, axis=1)
        return Scores(score, largest, (score > largest) & (largest > 0), largest == 0, -1, False), None

    def train(self, largest, chunk, scores, work):
        return jnp.maximum(largest, scores.score.max()), jnp.zeros(CHUNK, bool)

    def explain(self, largest, rows):
        share = np.nan_to_num(np.hstack([rows.numeric, 0 * rows.codes]))
        return Explanation(share, 0 * share)

    def status(self, largest):
        return {"warm_up": float(largest > 0)}
"""


def add_line(registry, opening, line):
    before, after = registry.read_text().split(opening + "\n")
    registry.write_text(f"{before}{opening}\n    {line}\n{after}")


def test_a_toy_sensor_feeds_a_toy_detector(tmp_path):
    package = shutil.copytree(Path(streamids.__file__).parent, tmp_path / "streamids")
    (package / "formats/sensors/toy.py").write_text(SENSOR)
    add_line(package / "formats/registry.py", "_NAMES = (", '"toy:SENSOR",')
    (package / "detectors/toy.py").write_text(DETECTOR)
    add_line(package / "detectors/registry.py", "DETECTORS = {", '"toy": "streamids.detectors.toy:Largest",')
    rows = [f"10.0.0.1,10.0.0.2,{10**12 if number == 150 else 10**6}\n" for number in range(200)]
    (tmp_path / "calls.csv").write_text("".join(["caller,callee,said\n", *rows]))

    command = [sys.executable, "-m", "streamids", "scan", "calls.csv", "--detector", "toy", "--alerts", "-"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert "calls.csv: toy" in done.stderr
    (alert,) = map(orjson.loads, done.stdout.splitlines())
    assert [sample["id"] for sample in alert["samples"]] == ["file:0:150"]
    assert alert["sources"]["top"][0]["value"] == "10.0.0.1"
