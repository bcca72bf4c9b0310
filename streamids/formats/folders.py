"""The files that a folder stands for, in the order in which they are read."""

from collections.abc import Iterator
from pathlib import Path

from streamids.errors import StreamidsError
from streamids.formats.origins import reading_order


def files_in(path: Path) -> list[Path]:
    """Links are followed, and what several of them lead to comes once. A broken link is listed too."""
    try:
        if str(path) == "-" or not path.is_dir():
            return [path]
        files = sorted(_walk(path), key=lambda file: reading_order(file.parts))
    except OSError as error:
        raise StreamidsError(f"cannot read {error.filename}: {error.strerror}") from None
    if not files:
        raise StreamidsError(f"there are no files in {path}")
    return files


def is_visible(name: str) -> bool:
    # Only root may read the lost+found of a mounted disk.
    return name == ".." or not name.startswith((".", "__MACOSX", "lost+found"))


def _walk(top: Path) -> Iterator[Path]:
    root = top.resolve()
    # A link back up would bring in the folder's neighbours, which the user did not name.
    seen, entries, links = set(root.parents), [top], []
    # Links wait, so that a file is known by its own name where it has one.
    while entries or links:
        entry = (entries or links).pop()
        if not entry.exists():
            yield entry
        elif (real := entry.resolve()) not in seen:
            seen.add(real)
            if entry.is_file():
                yield entry
            for inner in sorted(entry.iterdir(), reverse=True) if entry.is_dir() else ():
                if is_visible(inner.name):
                    (links if inner.is_symlink() else entries).append(inner)
