"""The values that one attribute took, in bounded space. Two distributions merge into one."""

from base64 import b64decode, b64encode
from collections.abc import Iterable
from typing import TypedDict

import datasketches

MOST_VALUES = 256
_NEWCOMERS = 4
# A theta sketch of 2**9 hashes has a standard error of 4.4%.
_SKETCH_BITS = 9


class Distribution(TypedDict):
    top: dict[str, int]
    """Flows for each value. Past MOST_VALUES, lower bounds for the commonest."""
    count: int
    """Distinct values. An estimate past MOST_VALUES."""
    sketch: str | None
    """A theta sketch of all the values, once `top` no longer has them all."""


def distribution(counts: dict[str, int], sketches: Iterable[str | None] = ()) -> Distribution:
    """`sketches` hold the values that have already been dropped from `counts`."""
    earlier = [sketch for sketch in sketches if sketch]
    if len(counts) <= MOST_VALUES and not earlier:
        return Distribution(top=counts, count=len(counts), sketch=None)
    values, union = datasketches.update_theta_sketch(_SKETCH_BITS), datasketches.theta_union(_SKETCH_BITS)
    for value in counts:
        values.update(value)
    union.update(values)
    for sketch in earlier:
        union.update(datasketches.compact_theta_sketch.deserialize(b64decode(sketch)))
    whole, top = union.get_result(), commonest(counts)
    count = max(round(whole.get_estimate()), len(top))
    return Distribution(top=top, count=count, sketch=b64encode(whole.serialize()).decode())


def merged_distribution(old: Distribution, new: Distribution) -> Distribution:
    merged = distribution(added(old["top"], new["top"]), (old["sketch"], new["sketch"]))
    merged["count"] = max(merged["count"], old["count"], new["count"])
    return merged


def added(old: dict[str, int], new: dict[str, int]) -> dict[str, int]:
    """The new values come last."""
    counts = dict(old)
    for value, count in new.items():
        counts[value] = counts.pop(value, 0) + count
    return counts


def commonest(counts: dict[str, int]) -> dict[str, int]:
    """The latest few stay too, so that a value that comes a flow at a time can climb to the top."""
    values = list(counts)
    kept = sorted(values[:-_NEWCOMERS], key=counts.__getitem__, reverse=True)[: MOST_VALUES - _NEWCOMERS]
    return {value: counts[value] for value in kept + values[-_NEWCOMERS:]}


def ranked(counts: dict[str, int]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def only(values: Distribution) -> str | None:
    """The value, if every flow had the same."""
    return next(iter(values["top"])) if len(values["top"]) == 1 else None


def top_share(values: Distribution, flows: int) -> float:
    return max(values["top"].values(), default=0) / flows
