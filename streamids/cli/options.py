"""Flags, `STREAMIDS_*` variables and config-file keys, all derived from the settings' fields."""

import difflib
import functools
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click
from pydantic import SecretStr, ValidationError
from pydantic.fields import FieldInfo

from streamids.settings import Settings

Command = Callable[..., Any]

_METAVARS: dict[Any, str] = {int: "N", float: "X", Path: "FILE"}
_setting_names: set[str] = set()


def with_settings(group: type[Settings], *, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Give a command an option per setting, and pass it the result as `settings`.

    A flag beats a variable, which beats the config file. Settings named in `without` keep their
    defaults, and the command may define an option of that name itself.
    """
    fields = {name: field for name, field in leaf_fields(group) if name not in without}
    _setting_names.update(fields)

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> Any:
            given = {name: _parse(name, field, arguments.pop(name)) for name, field in fields.items()}
            return command(settings=build_settings(group, given), **arguments)

        decorated: Command = run
        for name, field in reversed(fields.items()):
            decorated = _option(name, field)(decorated)
        return click.option(
            "--config",
            type=click.Path(exists=True, dir_okay=False, path_type=Path),
            envvar="STREAMIDS_CONFIG",
            is_eager=True,
            expose_value=False,
            callback=_read_config,
            help="TOML file of settings.",
        )(decorated)

    return decorate


def leaf_fields(group: type[Settings]) -> Iterator[tuple[str, FieldInfo]]:
    for name, field in group.model_fields.items():
        if inner := _inner_group(field):
            yield from leaf_fields(inner)
        else:
            yield name, field


def build_settings(group: type[Settings], given: Mapping[str, Any]) -> Settings:
    values = {}
    for name, field in group.model_fields.items():
        if inner := _inner_group(field):
            values[name] = build_settings(inner, given)
        elif given.get(name) is not None:
            values[name] = given[name]
    try:
        return group(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        where = f"{flag(str(problem['loc'][0]))}: " if problem["loc"] else ""
        raise click.UsageError(where + problem["msg"].removeprefix("Value error, ")) from None


def given_flags(group: type[Settings]) -> list[str]:
    """Flags that give another command the settings that this one was given, from any source."""
    given, flags = click.get_current_context().params, []
    for name, _ in leaf_fields(group):
        if isinstance(value := given[name], bool):
            flags.append(flag(name) if value else f"--no-{flag(name)[2:]}")
        elif value is not None:
            flags += [f"{flag(name)}={each}" for each in (value if isinstance(value, tuple) else [value])]
    return flags


def config_file() -> Path | None:
    return click.get_current_context().meta.get(__name__)


def refuse_repeats(context: click.Context, arguments: list[str]) -> None:
    """An option that takes one value may be given once, in any subcommand: click would keep the last."""
    command = context.command
    # Other mistakes are left for the real parse to report.
    lenient = click.Context(command, context, resilient_parsing=True)
    _, rest, given = command.make_parser(lenient).parse_args(list(arguments))
    for option, times in Counter(given).items():
        if times > 1 and isinstance(option, click.Option) and not (option.multiple or option.is_flag):
            name = max(option.opts, key=len)
            raise click.UsageError(f"{name} takes one value, and was given {times} times", context)
    if rest and isinstance(command, click.Group) and (inner := command.get_command(context, rest[0])):
        refuse_repeats(click.Context(inner, context, rest[0]), rest[1:])


def flag(name: str) -> str:
    # A trailing underscore lets a field be named after a keyword: from_ is --from.
    return "--" + name.rstrip("_").replace("_", "-")


def variable(name: str) -> str:
    return "STREAMIDS_" + name.rstrip("_").upper()


def _inner_group(field: FieldInfo) -> type[Settings] | None:
    kind = field.annotation
    return kind if isinstance(kind, type) and issubclass(kind, Settings) else None


class _Raw(click.ParamType):
    """Leaves conversion to pydantic."""

    name = "text"
    envvar_list_splitter = "\n"


def _option(name: str, field: FieldInfo) -> Callable[[Command], Command]:
    kind = field.annotation
    shown = "" if field.default in (None, (), False) or field.default_factory else f" [{field.default}]"
    shared: dict[str, Any] = {"envvar": variable(name), "help": f"{field.description}{shown}"}
    if kind is bool:
        return click.option(f"{flag(name)}/--no-{flag(name)[2:]}", name, default=None, **shared)
    if get_origin(kind) is Literal:
        metavar = "|".join(map(str, get_args(kind)))
    elif get_origin(kind) is dict:
        metavar = "KEY=VALUE"
    else:
        metavar = _METAVARS.get(next(iter(get_args(kind)), kind), "TEXT")
    multiple = get_origin(kind) in (tuple, dict)
    return click.option(flag(name), name, type=_Raw(), multiple=multiple, metavar=metavar, **shared)


def _parse(name: str, field: FieldInfo, value: Any) -> Any:
    if value in (None, ()):
        return None
    if get_origin(field.annotation) is dict:
        if not all("=" in item for item in value):
            raise click.UsageError(f"{flag(name)} takes KEY=VALUE")
        return dict(item.split("=", 1) for item in value)
    if get_origin(field.annotation) is tuple:
        if get_args(field.annotation)[0] in (Path, SecretStr):
            return value
        return tuple(part.strip() for item in value for part in str(item).split(",") if part.strip())
    return value


def _read_config(context: click.Context, _option: click.Parameter, path: Path | None) -> None:
    if path is None:
        return
    context.meta[__name__] = path
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise click.UsageError(f"{path} is not TOML in UTF-8: {error}") from None
    # One file serves every command, so any command's settings are allowed in it.
    names = {name.rstrip("_"): name for name in _setting_names}
    repeatable = {option.name for option in context.command.params if option.multiple}
    context.default_map = {}
    for key, value in table.items():
        name = names.get(key.lower().replace("-", "_"))
        if name is None:
            close = difflib.get_close_matches(key, names, n=1)
            hint = f"; did you mean {close[0]!r}?" if close else ""
            raise click.UsageError(f"{path}: unknown setting {key!r}{hint}")
        if isinstance(value, dict):
            value = list(_pairs(value))
        context.default_map[name] = [value] if name in repeatable and not isinstance(value, list) else value


def _pairs(table: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """TOML reads an unquoted `a.b = 1` as nested tables; join them again."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _pairs(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}={str(value).lower() if isinstance(value, bool) else value}"
