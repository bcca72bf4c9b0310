"""Logarithmic bins for scores: 128 to each doubling, from 2^-24 to 2^24."""

import numpy as np
from numpy.typing import NDArray

_SHIFT = 16  # keeps a float32's exponent and seven bits of its mantissa
_FIRST = int(np.float32(2.0**-24).view(np.int32)) >> _SHIFT
BINS = 48 * 128
CENTRES = (((np.arange(BINS, dtype=np.int32) + _FIRST) << _SHIFT) + (1 << _SHIFT - 1)).view(np.float32)


def score_bins(scores: NDArray[np.float32]) -> NDArray[np.int32]:
    return np.clip((scores.view(np.int32) >> _SHIFT) - _FIRST, 0, BINS - 1)
