"""What the commands that run over files share: their arguments, reading, and output files."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from streamids.cli.terminal import note, progress_bar
from streamids.errors import StreamidsError
from streamids.formats.settings import FormatSettings

if TYPE_CHECKING:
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
    files: Sequence[Path], settings: FormatSettings, doing: str, bar: bool = True
) -> Iterator["Parsed"]:
    """Read with a progress bar and remarks. Input with bad rows and no good one is an error."""
    from streamids.formats.files import read_files

    remarks, any_flow = Remarks(), False
    with progress_bar(doing) as progress:
        for parsed in read_files(files, settings, progress if bar else None):
            remarks.add(parsed.notes, parsed.rejects)
            any_flow |= bool(parsed.records)
            yield parsed
    if remarks.rejected and not any_flow:
        raise StreamidsError("no flow could be read")


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Before any work: no output may overwrite an input or another output, or lack its folder."""
    taken = [path.resolve() for path in inputs if str(path) != "-"]
    for path in outputs:
        if path is None or str(path) == "-" or path.is_char_device():
            continue
        if any(path.resolve().is_relative_to(other) for other in taken):
            raise StreamidsError(f"{path} is also an input or another output, or is in an input folder")
        if not path.parent.is_dir():
            raise StreamidsError(f"cannot write {path}: there is no folder {path.parent}")
        taken.append(path.resolve())


def output_file(path: Path | None) -> AbstractContextManager[IO[Any] | None]:
    """Opened at the first write, so that a run that fails to start leaves an old file as it was."""
    return nullcontext() if path is None else click.open_file(path, "wb", lazy=True)


def write_file(path: Path | None, parts: Iterable[bytes]) -> None:
    with output_file(path) as sink:
        if sink:
            sink.writelines(parts)
