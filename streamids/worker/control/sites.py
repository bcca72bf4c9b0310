"""A label is about the hosts of its own site."""

import zlib

from streamids.features.space import HOSTS
from streamids.pipeline.labelled_examples import LabelledExample
from streamids.pipeline.stream import Stream
from streamids.pipeline.verdicts import Position


def as_seen_from(stream: Stream, labelled: LabelledExample) -> LabelledExample:
    """At another site the same addresses are other hosts, so there the example's hosts get other hashes."""
    site_of, position = stream.settings.alerts.site_of, Position.parse(labelled["id"])
    if position is None or (site := site_of(position.topic)) == site_of(stream.topic):
        return labelled
    salt, features = zlib.crc32(str(site).encode()) >> 2, dict(labelled["example"]["features"])
    for name in HOSTS:
        if (host := features.get(name)) and not isinstance(host, str):
            features[name] = int(host) ^ salt
    return {**labelled, "example": {**labelled["example"], "features": features}}
