"""Files, folders, archives and standard input, as blocks of whole lines."""

import io
import os
import select
import shutil
import stat
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from streamids.errors import StreamidsError
from streamids.formats.compression import DAMAGE, DECOMPRESSORS
from streamids.formats.folders import files_in, is_visible, reading_order
from streamids.formats.limits import MAX_MESSAGE_BYTES

Progress = Callable[[int, int | None], None]
Batch = TypeVar("Batch")

BLOCK_BYTES = 4 << 20
_MAX_LAYERS = 3


@dataclass
class Source:
    """One file's content, decompressed."""

    name: str
    stream: Any
    """None for a file in a folder that has gone, or a broken link."""
    named: bool
    """Whether the user named this very file, rather than a folder or an archive that holds it."""
    live: bool = False
    damage: str | None = None
    """Why the content ended early, if it did."""
    status: os.stat_result | None = None
    """That of the file on disk which holds the content."""

    def opening(self, size: int = 8) -> bytes:
        try:
            return bytes(self.stream.peek(size)[:size])
        except DAMAGE as error:
            self.damage = str(error)
            return b""

    def pieces(self) -> Iterator[bytes]:
        """The content in large pieces, or from a pipe as soon as it pauses."""
        parts, size = [], 0
        try:
            while not self.damage and (part := self.stream.read1(BLOCK_BYTES)):
                parts.append(part)
                size += len(part)
                if size >= BLOCK_BYTES or (self.live and not select.select([self.stream], [], [], 0.05)[0]):
                    yield b"".join(parts)
                    parts, size = [], 0
        except DAMAGE as error:
            self.damage = str(error)
        if parts:
            yield b"".join(parts)

    @contextmanager
    def seekable(self) -> Iterator[Any]:
        """For formats whose index is at the end."""
        if isinstance(getattr(self.stream, "raw", None), io.FileIO) and self.stream.seekable():
            yield self.stream
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(self.stream, copy)
            copy.seek(0)
            yield copy


def line_blocks(pieces: Iterator[bytes], limit: int = MAX_MESSAGE_BYTES) -> Iterator[bytes]:
    """Blocks that end in a newline. An overlong line is cut short, but stays over the limit."""
    rest = b""
    for piece in pieces:
        block = rest + piece
        if b"\r" in block:
            # A last CR waits, in case its LF is in the next piece.
            held = block[-1:] == b"\r"
            block = block[: -1 if held else None].replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n")
            block = (block if b"\n" in block else block.replace(b"\r", b"\n")) + b"\r" * held
        end = block.rfind(b"\n") + 1
        rest = block[end : end + limit + 1]
        if end:
            yield block[:end]
    if rest:
        yield rest.removesuffix(b"\r") + b"\n"


def each_source(
    paths: Sequence[Path], progress: Progress | None, read: Callable[[Source], Iterator[Batch]]
) -> Iterator[Batch]:
    for source, report in open_sources(paths, progress):
        for batch in read(source):
            yield batch
            report()


def open_sources(
    paths: Sequence[Path], progress: Progress | None
) -> Iterator[tuple[Source, Callable[[], None]]]:
    """Each file's content, with a function that reports how far through all the files we are."""
    files = [(file, file == path) for path in map(Path, paths) for file in files_in(path)]
    sizes = [_size(file) if named or file.exists() else 0 for file, named in files]
    total = None if None in sizes else sum(size or 0 for size in sizes)
    done = 0
    for (file, named), size in zip(files, sizes, strict=True):
        with ExitStack() as stack:
            try:
                stream = sys.stdin.buffer if str(file) == "-" else stack.enter_context(file.open("rb"))
            except OSError as error:
                if named or not isinstance(error, FileNotFoundError):
                    raise StreamidsError(f"cannot read {file}: {error.strerror}") from None
                # Zeek leaves `current` dangling when it stops, and rotation removes files at any time.
                yield Source(str(file), None, named), lambda: None
                continue
            if not hasattr(stream, "peek"):
                stream = io.BufferedReader(stream)

            def report(stream: Any = stream, done: int = done, size: int | None = size) -> None:
                if progress:
                    progress(done + (0 if size is None else stream.tell()), total)

            name = "standard input" if str(file) == "-" else str(file)
            status = None if size is None else os.fstat(stream.fileno())
            for source in _unpacked(
                Source(name, stream, named, _is_pipe(stream), status=status), _MAX_LAYERS
            ):
                yield source, report
        done += size or 0
        if progress:
            progress(done, total)


def _is_pipe(stream: Any) -> bool:
    try:
        return not stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    except OSError:
        return False


def _size(file: Path) -> int | None:
    if str(file) == "-":
        return None
    try:
        status = file.stat()
    except OSError as error:
        raise StreamidsError(f"cannot read {file}: {error.strerror}") from None
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def _unpacked(source: Source, layers: int) -> Iterator[Source]:
    opening = source.opening() if layers else b""
    for magic, decompressor in DECOMPRESSORS.items():
        if opening.startswith(magic):
            with decompressor(source.stream) as stream:
                yield from _unpacked(replace(source, stream=stream, live=False), layers - 1)
            return
    if not opening.startswith(b"PK\x03\x04"):
        yield source
        return
    try:
        with source.seekable() as stream, zipfile.ZipFile(stream) as archive:
            members = [
                name
                for name in archive.namelist()
                if name[-1:] != "/" and all(map(is_visible, Path(name).parts))
            ]
            if "[Content_Types].xml" in members or "META-INF/manifest.xml" in members:
                raise StreamidsError(f"{source.name} is a spreadsheet or a document; save it as CSV")
            named = source.named and len(members) == 1
            for name in sorted(members, key=lambda name: reading_order((name,))):
                with archive.open(name) as member:
                    inner = Source(f"{source.name}/{name}", member, named, status=source.status)
                    yield from _unpacked(inner, layers - 1)
    except (*DAMAGE, RuntimeError, ValueError) as error:
        raise StreamidsError(f"cannot read the zip file {source.name}: {error}") from None
