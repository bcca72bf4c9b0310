"""Brings `adaptive` from format versions 1 and 2, whose networks were of another design.

Its labelled examples carry over. Its networks are trained again, on those and on its sample of normal
records, when the model is opened.
"""

import numpy as np
from numpy.typing import NDArray

from streamids.pipeline.output import Message

_KEPT = tuple(f".supervised.{part}" for part in ("memory", "pinned", "trusted", "credit", "seen"))
# What a flow's features were multiplied by in each half. A table's were stored as logarithms.
_SAMPLE_FACTOR, _EXAMPLE_FACTOR = 0.7, 0.25


def keep_examples(stored: Message) -> None:
    for lane in stored["lanes"] if stored["detector"] == "adaptive" else ():
        model = lane["model"]
        old, of_flows = model["detector"], model["space"]["layout"] == "flow"
        model["detector"] = {path: array for path, array in old.items() if path.startswith(_KEPT)}
        if of_flows:
            for part in ("memory.kept", "pinned"):
                model["detector"][f".supervised.{part}.rows.numeric"] /= _EXAMPLE_FACTOR
        size = int(old[".history.sample.size"])
        logs, codes, clients = (
            old[f".history.sample.{name}"][:size] for name in ("logs", "codes", "clients")
        )
        model["relearn"] = {
            "warm": bool(old[".watch.ready"]),
            "normal": {
                "numeric": logs / _SAMPLE_FACTOR if of_flows else _from_logs(logs),
                "codes": codes,
                "label": np.full(size, -1, np.int8),
                "attack_class": np.full(size, -1, np.int32),
                "hosts": np.column_stack([clients, np.zeros_like(clients)]),
            },
        }


def _from_logs(logs: NDArray[np.float32]) -> NDArray[np.float32]:
    values: NDArray[np.float32] = np.sign(logs) * np.expm1(np.abs(logs))
    return values
