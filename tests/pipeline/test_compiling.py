import os
import subprocess
import sys
from typing import NamedTuple

import jax
import numpy as np
import pytest

from streamids import compiling


class Pair(NamedTuple):
    scaled: object
    nothing: object


@pytest.fixture
def scale(tmp_path, monkeypatch):
    """Scales 2 in a newly compiled function, and says whether the Python had to be traced."""
    monkeypatch.setenv("STREAMIDS_TRACE_CACHE", str(tmp_path))

    def run(factor):
        traced = []

        def function(value):
            traced.append(True)
            return Pair(value * factor, None), value

        result = compiling.compiled(function, factor)(np.float32(2))
        assert result == (Pair(2 * factor, None), 2)
        assert isinstance(result[0], Pair)
        return bool(traced)

    return run


def test_a_trace_is_reused_only_for_the_same_settings(scale):
    assert [scale(3), scale(3), scale(4)] == [True, False, True]


def test_a_damaged_trace_is_made_again(scale, tmp_path):
    scale(3)
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:-1])
    assert [scale(3), scale(3)] == [True, False]


def test_changed_source_files_neither_use_nor_replace_a_trace(scale, monkeypatch):
    scale(3)
    monkeypatch.setattr(compiling, "_source_digest", lambda: b"upgraded")
    assert [scale(3), scale(3)] == [True, True]


def test_feeding_a_result_back_in_compiles_nothing_more(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("STREAMIDS_TRACE_CACHE", str(tmp_path))
    add, one = compiling.compiled(lambda left, right: left + right), np.ones(3, np.float32)
    with jax.log_compiles():
        assert add(add(one, add(one, one)), one).tolist() == [4, 4, 4]
    assert caplog.text.count("Compiling jit(traced)") == 1


PROGRAM = """
import jax.numpy as jnp
from streamids.compiling import compiled

jnp.arange(3) + 1  # JAX decides about its cache at the first compilation
compiled(jnp.cumsum)(jnp.arange(3))
"""


@pytest.mark.parametrize("own", [None, "own"])
def test_a_program_gets_the_compilation_cache_unless_it_has_its_own(tmp_path, own):
    chosen = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path / own)} if own else {}
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)} | chosen
    subprocess.run([sys.executable, "-c", PROGRAM], env=environment, check=True)
    assert {file.parent.name for file in tmp_path.rglob("jit_traced-*")} == {own or "compiled"}


SCORING = """
from streamids import compiling
from streamids.pipeline.settings import StreamSettings
from streamids.pipeline.stream import Stream
from streamids.formats.records import FLOW, Parsed, Records
from streamids.synthetic.scenarios import quiet

trace = compiling._trace
compiling._trace = lambda *arguments: print("traced") or trace(*arguments)
Stream(StreamSettings(), "flows", 0).process(Parsed([Records(FLOW, quiet(200))]))
"""


def test_a_second_start_of_the_default_pipeline_traces_nothing(tmp_path):
    """A setting whose repr differs between processes would miss the cache at every start, unnoticed."""
    environment = os.environ | {"STREAMIDS_TRACE_CACHE": str(tmp_path)}
    first, second = (
        subprocess.check_output([sys.executable, "-c", SCORING], env=environment) for _ in range(2)
    )
    assert (b"traced" in first, second) == (True, b"")
