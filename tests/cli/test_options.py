import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from pydantic import Field, SecretStr

from streamids.cli.main import main
from streamids.cli.options import leaf_fields, with_settings
from streamids.settings import Settings


class Inner(Settings):
    toy_count: int = Field(1, ge=0, description="A number.")
    toy_secret: SecretStr | None = Field(None, description="A secret.")


class Toy(Settings):
    toy_names: tuple[str, ...] = Field((), description="Names.")
    toy_table: dict[str, str] = Field(default_factory=dict, description="Pairs.")
    toy_switch: bool = Field(False, description="A switch.")
    toy_files: tuple[Path, ...] = Field((), description="Files.")
    inner: Inner = Field(default_factory=Inner)


def invoke(*arguments, env=None):
    found = []
    command = click.command()(with_settings(Toy)(lambda settings: found.append(settings)))
    result = CliRunner().invoke(command, arguments, env=env)
    return found[0] if found else result.output


@pytest.fixture
def config(tmp_path):
    def write(text):
        (tmp_path / "streamids.toml").write_text(text, encoding="utf-8")
        return f"--config={tmp_path / 'streamids.toml'}"

    return write


def test_a_flag_beats_a_variable_which_beats_the_file(config):
    file, variable = config("toy_count = 2"), {"STREAMIDS_TOY_COUNT": "3"}
    assert invoke().inner.toy_count == 1
    assert invoke(file).inner.toy_count == 2
    assert invoke(file, env=variable).inner.toy_count == 3
    assert invoke(file, "--toy-count", "0", env=variable).inner.toy_count == 0


def test_lists_tables_and_switches_read_alike_from_all_three(config):
    expected = Toy(toy_names=("a", "b"), toy_table={"linger.ms": "5", "x": "true"}, toy_switch=True)
    file = config('\ufefftoy-names = ["a", "b"]\ntoy_switch = true\n[toy_table]\nlinger.ms = 5\nx = true')
    flags = "--toy-names a,b --toy-table linger.ms=5 --toy-table x=true --toy-switch"
    variables = {"NAMES": "a, b", "TABLE": "linger.ms=5\nx=true", "SWITCH": "1"}
    assert invoke(file) == expected
    assert invoke(*flags.split()) == expected
    assert invoke(env={f"STREAMIDS_TOY_{name}": value for name, value in variables.items()}) == expected


def test_a_comma_in_a_file_name_is_kept():
    assert invoke("--toy-files", "a,b.log").toy_files == (Path("a,b.log"),)


def test_mistakes_are_named(config):
    assert "--toy-count: Input should be greater than or equal to 0" in invoke("--toy-count", "-1")
    assert "unknown setting 'toy_cuont'; did you mean 'toy_count'?" in invoke(config("toy_cuont = 2"))
    assert "is not TOML" in invoke(config("toy_count: 2"))


def single_valued(command=main, path=()):
    for option in command.params:
        if isinstance(option, click.Option) and not (option.multiple or option.is_flag):
            yield path, max(option.opts, key=len)
    for name, inner in getattr(command, "commands", {}).items():
        yield from single_valued(inner, (*path, name))


def test_every_option_that_takes_one_value_refuses_a_second():
    options = list(single_valued())
    assert (("allow", "remove"), "--broker") in options
    for path, name in options:
        with pytest.raises(click.UsageError, match=f"{name} takes one value, and was given 2 times"):
            main.make_context("streamids", [*path, name, "1", f"{name}=2"])


def test_a_short_and_a_long_flag_are_one_option_and_lists_may_repeat():
    assert "--last takes one value" in CliRunner().invoke(main, ["tail", "-n1", "x", "--last", "2"]).output
    assert CliRunner().invoke(main, ["worker", "--topic", "a", "--topic", "b", "-h"]).exit_code == 0


def test_no_two_settings_share_a_name():
    def groups(base):
        for group in base.__subclasses__():
            yield group
            yield from groups(group)

    descriptions = defaultdict(set)
    for group in groups(Settings):
        if group.__module__.endswith(".settings"):
            for name, field in leaf_fields(group):
                descriptions[name].add(field.description)
    assert {name for name, found in descriptions.items() if len(found) > 1} == set()


@pytest.mark.parametrize("command", ["", *main.commands])
def test_help_loads_no_heavy_library(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "streamids", *command.split(), "--help"]
    result = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"jax", "polars", "faust", "confluent_kafka", "sklearn"}
