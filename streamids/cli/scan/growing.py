"""A log's content, less a last line that may still be being written."""

import io
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from streamids.formats.sources import BLOCK_BYTES, Source

HEAD_BYTES = 64 << 10
SETTLED_SECONDS = 300


class GrowingLog(io.RawIOBase):
    def __init__(self, source: Source) -> None:
        self._original, self._unread = source, memoryview(b"")
        pieces, opening = source.pieces(), b""
        # A log that was truncated while open starts with zeros, which would make all such logs alike.
        while len(opening.lstrip(b"\0")) < HEAD_BYTES and (piece := next(pieces, b"")):
            opening = opening + piece if opening.strip(b"\0") else piece
        self.head = opening.lstrip(b"\0")[:HEAD_BYTES]
        self.is_fresh = bool(source.status and time.time() - source.status.st_mtime < SETTLED_SECONDS)
        self.is_cut_off = bool(source.damage)
        self.is_unfinished = False
        """Whether something was left for the next run. Known once all has been read."""
        self._is_text = b"\0" not in self.head and not self.head.startswith(b"PAR1")
        self._pieces = self._finished(chain([opening], pieces))
        self.source = replace(source, stream=io.BufferedReader(self), damage=None)
        """To be read in the original's place."""
        if not self._is_text and isinstance(getattr(source.stream, "raw", None), io.FileIO) and source.status:
            # Readers of binary formats may need the file itself, and would otherwise make a copy.
            source.stream.seek(0)
            self.source = source

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._unread = self._unread or memoryview(next(filter(None, self._pieces), b""))
        size = min(len(buffer), len(self._unread))
        buffer[:size], self._unread = self._unread[:size], self._unread[size:]
        return size

    def _finished(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        rest = b""
        for piece in pieces:
            block = rest + piece
            end = block.rfind(b"\n") + 1 if self._is_text and len(rest) < BLOCK_BYTES else len(block)
            yield block[:end]
            rest = block[end:]
        # JSON shows by itself whether it is whole. A table's last number may lack some digits.
        is_whole = not rest.strip() or rest.rstrip().endswith((b"}", b"]"))
        self.is_unfinished = self.is_fresh and bool(self._original.damage or not is_whole)
        if not self.is_unfinished:
            yield rest
            self.source.damage = self._original.damage
