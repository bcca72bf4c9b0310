"""Protobuf's wire format, read a column at a time (https://protobuf.dev/programming-guides/encoding).

Google's library makes an object for each message and each field, which is slower than reading JSON.
Here each step reads the next field of every message in the batch.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

VARINT, FIXED64, BYTES, FIXED32 = 0, 1, 2, 5
MAX_FIELDS = 512

Positions = NDArray[np.int64]

_PADDING = bytes(16)
_CONTINUES = np.uint64(0x8080808080808080)
# Three steps close the gaps between a word's groups of seven bits.
_SQUEEZES = [
    (np.uint64(mask), np.uint64(mask << 8 * gap), np.uint64(gap))
    for mask, gap in ((0x007F007F007F007F, 1), (0x00003FFF00003FFF, 2), (0x000000000FFFFFFF, 4))
]


class Wanted:
    """The fields to find, each as its number (below 2,048) and its wire type."""

    def __init__(self, fields: Iterable[tuple[int, int]]) -> None:
        self.rows = np.zeros((256, 256), np.int64)
        """By a tag's second and first byte. Row 0 takes the fields that are not wanted."""
        self.count = 0
        for self.count, (number, wire_type) in enumerate(fields, 1):
            high, low = divmod(number << 3 | wire_type, 128)
            self.rows[high if high else slice(None), low + 128 * bool(high)] = self.count


class Wire:
    """A batch of messages in one buffer. Position 0 holds a zero, which is what an absent field means."""

    def __init__(self, messages: Sequence[bytes]) -> None:
        self.joined = b"".join([b"\0", *messages, _PADDING])
        self.bytes = np.frombuffer(self.joined, np.uint8)
        size = len(self.bytes) - 7
        self._words: NDArray[np.uint64] = np.ndarray(size, "<u8", self.joined, strides=(1,))
        lengths = np.fromiter(map(len, messages), np.int64, len(messages))
        self.ends = 1 + np.cumsum(lengths)
        self.starts = self.ends - lengths

    def varints(self, at: Positions) -> NDArray[np.uint64]:
        words = self._words[at]
        stops = ~words & _CONTINUES
        words &= stops ^ (stops - 1)
        for low, high, gap in _SQUEEZES:
            words = words & low | (words & high) >> gap
        if len(long := np.flatnonzero(stops == 0)):
            rest = self._words[at[long] + 8]
            words[long] |= (rest & 0x7F) << 56 | (rest >> 7 & rest >> 8) << 63
        return words

    def after_varints(self, at: Positions) -> Positions:
        stops = ~self._words[at] & _CONTINUES
        after = at + (np.bitwise_count(stops ^ (stops - 1)) >> 3)
        if len(long := np.flatnonzero(stops == 0)):
            after[long] += 1 + (self.bytes[after[long]] >> 7)
        return after

    def find(self, wanted: Wanted, at: Positions, ends: Positions) -> tuple[Positions, NDArray[np.bool_]]:
        """Where each wanted field's value is in each message, and which messages are well formed."""
        found = np.zeros((wanted.count + 1, len(at)), np.int64)
        sound, messages = np.zeros(len(at), np.bool_), np.arange(len(at))
        for _ in range(MAX_FIELDS):
            if not len(at):
                break
            tags = (self._words[at] & 0xFFFF).view(np.int64)
            values = at + 1 + (tags >> 7 & 1)
            if len(long := np.flatnonzero(tags & 0x8080 == 0x8080)):
                values[long] = np.minimum(self.after_varints(at[long]), ends[long])
            found[wanted.rows.take(tags), messages] = values
            at = self.after_varints(values)
            # No field has the number 0, so zero bytes are not a message.
            if len(other := np.flatnonzero((tags & 7 != VARINT) | (tags & 0xF8 == 0))):
                at[other] = self._after_others(tags[other], values[other], at[other])
            if not (going := at < ends).all():
                sound[messages[at == ends]] = True
                at, ends, messages = at[going], ends[going], messages[going]
        return found[1:], sound

    def _after_others(self, tags: Positions, values: Positions, contents: Positions) -> Positions:
        beyond = len(self.bytes)
        sizes = np.array([beyond, 8, 0, beyond, beyond, 4, beyond, beyond]).take(tags & 7)
        lengths = np.minimum(self.varints(values), beyond).view(np.int64)
        return np.where(tags & 0xF8 == 0, beyond, np.where(sizes, values + sizes, contents + lengths))
