"""Label requests for detectors that run outside JAX and have no measure of doubt."""

import numpy as np
from numpy.typing import NDArray

from streamids.detectors.contract import FREE_LABELS
from streamids.detectors.settings import DetectorSettings
from streamids.formats.records import UNKNOWN


def evenly_requested(
    label: NDArray[np.int8], seen: int, settings: DetectorSettings
) -> tuple[NDArray[np.bool_], NDArray[np.int8]]:
    """For the records that follow `seen` others: which are asked about, and the labels to learn from."""
    places = np.arange(seen, seen + len(label) + 1)
    requested = np.diff(np.floor(places * settings.label_budget)) > 0
    if settings.inline_labels == "requested":
        label = np.where(requested | (places[:-1] < FREE_LABELS), label, UNKNOWN)
    return requested, label
