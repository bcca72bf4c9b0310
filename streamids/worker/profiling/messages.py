"""What `internal.activity` carries: activity from the detect stage, and messages between its own partitions.

Each has `partitions`, the number of them that its sender knew of.
"""

from typing import Any, NamedTuple

import numpy as np

from streamids.errors import StreamidsError
from streamids.pipeline import snapshot
from streamids.profiles import activity, census
from streamids.profiles.activity import Activity
from streamids.profiles.census import Census
from streamids.profiles.settings import ProfileSettings
from streamids.profiles.store import Profiles


class Restart(NamedTuple):
    """The search under way is void. Another must begin, with whole censuses."""

    partitions: int
    token: str


class Begin(NamedTuple):
    """Search the rows that came before this message."""

    partitions: int
    search: int


class Round(NamedTuple):
    """One partition has searched, with the others' censuses of the round before."""

    partitions: int
    search: int
    number: int
    sender: int
    seconds: float
    found: list[str]
    is_whole: bool
    """Its changes are to an empty census, and not to the sender's last."""
    changes: Census

    @property
    def has_changes(self) -> bool:
        return self.is_whole or bool(self.changes)


class Handover(NamedTuple):
    """Rows that belong to the receiver now that there are more partitions."""

    partitions: int
    rows: Profiles
    reported: dict[str, Any]


Message = Activity | Restart | Begin | Round | Handover
_KINDS: dict[str, Any] = {kind.__name__: kind for kind in (Restart, Begin, Round, Handover)}


def encode(message: Message) -> bytes:
    if isinstance(message, Activity):
        return activity.encode(message)
    fields = message._asdict()
    if isinstance(message, Round):
        fields["changes"] = census_array(message.changes)
    elif isinstance(message, Handover):
        state, segments = message.rows.dump()
        fields["rows"] = state, {name: np.frombuffer(data, np.uint8) for name, data in segments.items()}
    return snapshot.encode({"kind": type(message).__name__, **fields})


def decode(value: bytes) -> Message:
    """Raises ValueError."""
    if value.startswith(b"{"):
        return activity.decode(value)
    try:
        fields = snapshot.decode(value)
        kind = _KINDS[fields.pop("kind")]
        if kind is Round:
            fields["changes"] = census.decode(fields["changes"].tobytes())
        elif kind is Handover:
            (state, segments), fields["rows"] = fields["rows"], Profiles(ProfileSettings())
            fields["rows"].restore(state, {name: data.tobytes() for name, data in segments.items()})
        message: Message = kind(**fields)
    except (StreamidsError, KeyError, TypeError) as error:
        raise ValueError("it is not a message for the profile stage") from error
    return message


def census_array(tables: Census) -> np.ndarray:
    return np.frombuffer(census.encode(tables), np.uint8)
