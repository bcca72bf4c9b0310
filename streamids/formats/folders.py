"""The files that a folder stands for, in the order in which they are read."""

import re
from collections.abc import Iterator
from pathlib import Path

from streamids.errors import StreamidsError
from streamids.formats.origins import INTERIM_NAMES

_COMPANION = re.compile(rf"(?<![a-z])(?:dns|ssl|http|quic|{INTERIM_NAMES})(?=\.|[_-]\d)")
# logrotate adds a number that grows with age, or a date.
_ROTATED = re.compile(r"(.*\.[a-z]+)(?:\.(0|[1-9]\d{0,2})|[-._](\d[\d_T-]{5,}))(?:\.(?:gz|bz2|xz|zst))?")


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


def reading_order(parts: tuple[str, ...]) -> tuple[object, ...]:
    """By name, but rotated logs oldest first, and a period's names and interim logs before its conn log."""
    *folders, name = parts
    as_conn = _COMPANION.sub("conn", name)
    rotated = _ROTATED.fullmatch(as_conn)
    log, age = (
        (rotated[1], (0, -int(rotated[2] or 0), rotated[3] or "")) if rotated else (as_conn, (1, 0, ""))
    )
    return (*folders, log), age, as_conn == name, name


def is_visible(name: str) -> bool:
    # Only root may read the lost+found of a mounted disk.
    return name == ".." or not name.startswith((".", "__MACOSX", "lost+found"))


def _walk(top: Path) -> Iterator[Path]:
    root = top.resolve()
    # A link back up would bring in the folder's neighbours, which the user did not name.
    seen, entries = set(root.parents), [top]
    links: list[Path] = []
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
