"""Models primed on known-good traffic."""

import logging
from dataclasses import dataclass

import numpy as np

from streamids.errors import StreamidsError
from streamids.features.space import Rows
from streamids.formats.files import read_files
from streamids.formats.records import ATTACK
from streamids.pipeline.model import Model
from streamids.pipeline.settings import StreamSettings

log = logging.getLogger(__name__)

# A longer baseline is thinned evenly, so that memory stays flat. Host context still sees every flow.
MOST_ROWS = 200_000


@dataclass
class _Sample:
    rows: Rows
    stride: int = 1
    seen: int = 0

    def add(self, rows: Rows) -> None:
        self.rows = self.rows.followed_by(rows.take(slice(-self.seen % self.stride, None, self.stride)))
        self.seen += rows.size
        while self.rows.size > MOST_ROWS:
            self.rows, self.stride = self.rows.take(np.arange(0, self.rows.size, 2)), self.stride * 2


def primed_models(settings: StreamSettings) -> list[Model]:
    """One per layout in the baseline. Rows that the file itself labels as attacks are left out."""
    models: dict[str, tuple[Model, _Sample]] = {}
    for parsed in read_files(settings.baseline, settings.formats):
        for reject in parsed.rejects:
            log.warning("baseline %s, line %d: %s", reject.file, reject.index, reject.cause)
        for records in parsed.records:
            if records.layout.name not in models:
                model = Model(records.layout, settings)
                models[records.layout.name] = model, _Sample(Rows.blank(model.encoder.space))
            model, sample = models[records.layout.name]
            rows = model.encoder.encode(records.frame)
            sample.add(rows.take(rows.label != ATTACK))
    usable = [(model, sample.rows) for model, sample in models.values() if sample.rows.size]
    if not usable:
        raise StreamidsError(f"the baseline has no benign flow: {', '.join(map(str, settings.baseline))}")
    for model, rows in usable:
        model.prime(rows)
    return [model for model, _ in usable]
