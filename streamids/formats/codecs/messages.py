"""The binary messages in a batch: goflow2's Protobuf, and Avro or Protobuf under a registry's schema."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from streamids.formats.catalogue import Catalogue
from streamids.formats.codecs import goflow_frames, goflow_protobuf
from streamids.formats.normalise import Outcome, Raw
from streamids.formats.sensors import goflow
from streamids.formats.shapes import Unusable
from streamids.formats.words import Mask

Places = NDArray[np.int64]

_NO_REGISTRY = "the message is not JSON; if it is Avro or Protobuf with a schema's id, set --schema-registry"


def parts(message: bytes) -> list[bytes]:
    """Each of goflow2's flows in a message, where each has its length in front."""
    return list(chain.from_iterable(goflow_frames.split(iter([message]))))


class Codecs:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue, self._registry = catalogue, None
        if url := catalogue.settings.schema_registry:
            from streamids.formats.codecs import schema_registry

            self._registry = schema_registry.shared(
                url, tuple(catalogue.settings.schema_registry_property.items())
            )

    def read(
        self, messages: Sequence[bytes], places: Places, outcome: Outcome
    ) -> tuple[Sequence[bytes], Places]:
        """Returns the messages that are text, or have become text. The others go to `outcome`."""
        openings = np.array(messages, "S4").view(np.uint8).reshape(-1, 4)
        if not len(messages) or openings.min() > 8:  # text has no such bytes
            return messages, places
        messages, done = list(messages), np.zeros(len(messages), np.bool_)
        framed = openings[:, 0] == 0
        for at in np.flatnonzero(framed).tolist():
            try:
                messages[at] = self._unframed(messages[at])
            except Unusable as error:
                outcome.causes[int(places[at])], done[at] = str(error), True
        if len(rows := np.flatnonzero(~framed & (openings[:, :3] == 8).any(axis=1))):
            some = messages if len(rows) == len(messages) else [messages[at] for at in rows.tolist()]
            done[rows] = self._read_goflow(some, places[rows], outcome)
        return [messages[at] for at in np.flatnonzero(~done).tolist()], places[~done]

    def _unframed(self, message: bytes) -> bytes:
        if self._registry:
            return self._registry.read(message)
        if message[5:6] != b"{":
            raise Unusable(_NO_REGISTRY)
        return message[5:]

    def _read_goflow(self, messages: Sequence[bytes], places: Places, outcome: Outcome) -> Mask:
        fields, claimed, sound = goflow_protobuf.decode(messages)
        # A message of several flows is left to be split.
        for at in np.flatnonzero(claimed & ~sound).tolist():
            claimed[at] = not goflow_frames.holds_several(messages[at])
        cause = "the message begins as goflow2's Protobuf, but is cut off or damaged"
        if goflow.SENSOR not in self._catalogue.sensors:
            cause = f"not a {self._catalogue.settings.format} record, but goflow2's Protobuf"
            sound[:] = False
        outcome.causes.update(dict.fromkeys(places[claimed & ~sound].tolist(), cause))
        if sound.any():
            wanted = self._catalogue.bind(goflow.SENSOR, list(fields))
            outcome.raw.append(Raw(goflow.SENSOR, places[sound], {name: fields[name] for name in wanted}))
        return claimed
