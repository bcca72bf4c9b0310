"""What every held alert has, whether the model or a finding raised it."""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import orjson

from streamids.alerts.assessment import severity_of

ID_PREFIX = "alert-"
_LISTED = 10
_NO_FLOWS = {"flows": 0, "unanswered": 0, "src_bytes": None, "dst_bytes": None}

Message = dict[str, Any]


def is_alert_id(text: str) -> bool:
    """A verdict's id always has a colon, and an alert's never has."""
    return text.startswith(ID_PREFIX) and ":" not in text


def derived_id(name: str) -> str:
    return ID_PREFIX + hashlib.sha256(name.encode()).hexdigest()[:16]


def published_listing(values: list[Any], count: int) -> Message:
    """`values` have a `value` and its `flows`, the commonest first."""
    return {"count": count, "top": values[:_LISTED], "others": [each["value"] for each in values[_LISTED:]]}


@dataclass(kw_only=True, eq=False)
class Alert(ABC):
    id: str
    risk: int = 0
    open: bool = True
    ended: str | None = None
    """Why it no longer stands."""
    part_of: str | None = None
    revision: int = 0
    published_risk: int | None = None
    """None unless it stood when it was last published."""
    published_at: float = 0.0
    touched_at: float = 0.0
    """This and `published_at` are wall-clock times."""
    unpublished: bool = True
    _json: str | None = field(default=None, init=False, repr=False)

    @abstractmethod
    def content(self) -> Message:
        """The published fields that say what happened."""

    def changed(self, unpublished: bool = True) -> None:
        """Call it after any change."""
        self.unpublished, self._json = unpublished, None

    def stored(self) -> str:
        """JSON, which is encoded again only after a change."""
        if self._json is None:
            self._json = orjson.dumps(self, default=list).decode()
        return self._json

    def message(self) -> Message:
        content, risk = self.content(), 0 if self.ended else self.risk
        return {
            "id": self.id,
            "revision": self.revision,
            "status": "open" if self.open and not self.ended else "closed",
            "severity": severity_of(risk),
            "risk": risk,
            **content,
            # Its flows now count in the other alert.
            **(_NO_FLOWS if self.part_of else {}),
            "summary": f"{self.ended}. {content['summary']}" if self.ended else content["summary"],
            "updated": self.published_at,
            "ended": self.ended,
            "part_of": self.part_of,
        }
