"""A place near the end of a JSON log, up to which the next run need not parse it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

from streamids.formats.file_batches import Batch, JsonBatch


@dataclass
class Checkpoint:
    texts: int = 0
    """How many JSON texts come before it."""
    counts: Counter[str] = field(default_factory=Counter)
    """How many records of each kind they hold."""

    def batches_after(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """The last batches before it are parsed too, as a sensor finds repeats among recent records."""
        left = self.texts
        recent: list[Batch] = []
        while left and (batch := next(batches, None)):
            if isinstance(batch, JsonBatch):
                passed, rest = batch.split(left)
                left -= len(passed.texts.values)
                recent = [*recent[-1:], passed]
                if rest.texts.values:
                    batches = chain([rest], batches)
        for batch in recent:
            batch.parse()
        yield from batches
