"""What NetFlow and IPFIX exporters mean, whichever collector printed their records."""

import numpy as np

from streamids.formats.cells import MAX_COUNT, Cells, Numbers
from streamids.formats.words import Words

# IPFIX's firewallEvent, which Cisco's ASA sends, by number and by nfdump's names. ADD is a NAT's.
_EVENTS = {"1": "create", "add": "create", "2": "delete", "3": "denied", "4": "alert", "5": "update"}


def given(values: Numbers) -> Numbers:
    """Collectors write 0 for whatever the exporter left out."""
    return np.where(values > 0, values, np.nan)


def unsampled(cells: Cells, name: str, counts: Numbers, rate: Numbers) -> Numbers:
    """An estimate of the whole traffic. A rate of 0, or none, means that every packet was counted."""
    whole = np.round(counts * np.fmax(rate, 1))
    cells.reject(whole > MAX_COUNT, name, "is too large for its sampling rate")
    return whole


def firewall_events(cells: Cells, name: str) -> Words:
    """A firewall reports a connection as it opens, as it goes on, and with its totals as it closes.

    All but the last are skipped.
    """
    events = cells.text(name, _event)
    cells.skip(events.among("create", "update", "alert"))
    return events


def denial_state(events: Words) -> Words:
    return Words(["REJ" if event == "denied" else None for event in events.values], events.codes)


def _event(text: str) -> str:
    name = text.lower()
    return "create" if "create" in name else _EVENTS.get(name, name)
