"""From a false-alarm rate to the error at which a record is flagged."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A sample's rarest half percent is never trusted, since that may be attacks.
SHARES = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
# Traffic comes in bursts, so its tail is heavier than that of any one sample.
STRETCH = 1.45
# Where nothing has ever varied, a small move must still stay below the limit.
LEAST = 0.1


def tail_of(errors: NDArray[np.float32]) -> NDArray[np.float32]:
    """The error that each of SHARES of the records exceeds.

    A model keeps this and not a limit, so that a changed rate applies at once to a stored model.
    """
    places = ((1 - np.array(SHARES)) * len(errors)).astype(int)
    return np.sort(errors)[places]


def limit(tail: Any, rate: float) -> Any:
    """Beyond 2% a sample says little, so from there the tail is taken as exponential."""
    weights = np.array([np.interp(math.log(rate), np.log(SHARES), unit) for unit in np.eye(len(SHARES))])
    seen = (tail * weights.astype(np.float32)).sum().clip(LEAST)
    if rate >= 0.02:
        return seen
    high, higher = tail[SHARES.index(0.1)], tail[SHARES.index(0.02)]
    return seen.clip(higher + STRETCH * (higher - high) * math.log(0.02 / rate) / math.log(0.1 / 0.02))
