"""What the commands that run over files share: their arguments, reading, and output files."""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from streamids.atomic import is_stream, replacing
from streamids.cli.terminal import note, progress_bar
from streamids.errors import StreamidsError
from streamids.formats.settings import FormatSettings

if TYPE_CHECKING:
    from streamids.formats.files import Through
    from streamids.formats.records import Parsed, Reject

REJECTS_SHOWN = 100

INPUT = click.Path(allow_dash=True, path_type=Path)
OUTPUT = click.Path(dir_okay=False, writable=True, allow_dash=True, path_type=Path)

files_argument = click.argument("files", nargs=-1, required=True, type=INPUT)
verdicts_option = click.option("--verdicts", type=OUTPUT, help="Write every verdict here, as JSON lines.")
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one summary object, and nothing else."
)
save_model_option = click.option("--save-model", type=OUTPUT, help="Write the final model here, for --model.")


class Remarks:
    """Tells the user which formats were found, and which rows were bad."""

    def __init__(self, say: Callable[[str], None] = note) -> None:
        self._say = say
        self.rejected = 0

    def add(self, notes: Iterable[str], rejects: Sequence["Reject"]) -> None:
        for text in notes:
            self._say(text)
        for reject in rejects[: max(REJECTS_SHOWN - self.rejected, 0)]:
            self._say(f"{reject.file}:{reject.index}: {reject.cause}")
        if self.rejected <= REJECTS_SHOWN < self.rejected + len(rejects):
            self._say("further bad rows are counted, and not shown")
        self.rejected += len(rejects)


def read_aloud(
    files: Sequence[Path],
    settings: FormatSettings,
    doing: str,
    bar: bool = True,
    *,
    through: "Through | None" = None,
    first: int = 0,
) -> Iterator["Parsed"]:
    """Read with a progress bar and remarks. Input with bad rows and no good one is an error."""
    from streamids.formats.files import read_files

    remarks, any_flow = Remarks(), first > 0
    with progress_bar(doing) as progress:
        for parsed in read_files(files, settings, progress if bar else None, through=through, first=first):
            remarks.add(parsed.notes, parsed.rejects)
            any_flow |= bool(parsed.records)
            yield parsed
    if remarks.rejected and not any_flow:
        raise StreamidsError("no flow could be read")


def on_disk(files: Iterable[Path]) -> bool:
    """Whether results may wait for more input. From a pipe, that could be hours in coming."""
    return all(str(path) != "-" and (path.is_file() or path.is_dir()) for path in files)


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Before any work: no output may overwrite an input or another output, or lack a folder to write in."""
    from streamids.formats.folders import files_in

    inputs = list(inputs)
    taken = [path.resolve() for path in inputs if str(path) != "-"]
    for path in filter(None, outputs):
        # A link of either kind, or a redirection, can give an input another name.
        same = _identity(path, sys.stdout)
        if same and any(same == _identity(file, sys.stdin) for given in inputs for file in files_in(given)):
            raise StreamidsError(f"{'standard output' if str(path) == '-' else path} is also an input")
        if str(path) == "-" or is_stream(path):
            continue
        folder = path.resolve().parent
        if any(path.resolve().is_relative_to(other) for other in taken):
            raise StreamidsError(f"{path} is also an input or another output, or is in an input folder")
        if not folder.is_dir():
            raise StreamidsError(f"cannot write {path}: there is no folder {path.parent}")
        if not os.access(folder, os.W_OK):
            raise StreamidsError(f"cannot write {path}: the folder {folder} is not writable")
        taken.append(path.resolve())


def _identity(path: Path, dash: IO[Any]) -> tuple[int, int] | None:
    """The device and inode of a regular file."""
    try:
        status = os.fstat(dash.fileno()) if str(path) == "-" else path.stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def output_file(path: Path | None, live: bool = False) -> AbstractContextManager[IO[Any] | None]:
    """A run that fails leaves an old file as it was. A `live` run has no end, so it writes in place."""
    if path is None:
        return nullcontext()
    return click.open_file(path, "wb", lazy=True) if live or str(path) == "-" else replacing(path)


def write_file(path: Path | None, parts: Iterable[bytes]) -> None:
    with output_file(path) as sink:
        if sink:
            sink.writelines(parts)
