"""What one flow says by itself, as arrays: its classes, its sizes, and its keys into the context."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.features import categories
from streamids.features.addresses import GROUPS, ON_LINK, PRIVATE, Networks, addresses_of
from streamids.features.categories import DNS, HOUSEKEEPING, TCP, UDP, Codes
from streamids.features.outcomes import Exchange, Sizes
from streamids.features.settings import FeatureSettings
from streamids.features.ticks import fingerprints, minutes, ticks
from streamids.formats.words import Words

CATEGORIES: dict[str, tuple[str | None, ...]] = {
    "direction": categories.DIRECTIONS,
    "protocol": categories.PROTOCOLS.names,
    "port_class": categories.PORT_CLASSES,
    "service": categories.SERVICES.names,
    "state": categories.STATES.names,
    "tcp_flags": categories.FLAG_CLASSES,
}
_LARGEST = 1e15


class Keys(NamedTuple):
    """Integers. The client is the source, except in the record of a reply from a one-way sensor."""

    client: Any
    server: Any
    port: Any
    """The protocol and the server's port."""
    end: Any
    start: Any
    minute: Any
    """As in `ticks.Stamp`."""
    usable: Any
    """The flow has a time and both addresses."""
    client_home: Any
    server_home: Any
    reply: Any
    failed: Any
    """The flow was refused, or got no answer where one is expected."""
    failed_or_empty: Any
    """It failed, or it opened a connection and sent nothing."""
    infrastructure: Any
    """Names, the time and the like over UDP, which every host repeats and retries."""
    call: Any
    """A new connection that worked, and is not infrastructure traffic."""


class Traits(NamedTuple):
    keys: NDArray[np.int32]
    """[fields of Keys, flows]"""
    sizes: NDArray[np.float32]
    """[fields of Sizes, flows]"""
    codes: dict[str, Codes]
    """Places in CATEGORIES."""


class TraitReader:
    def __init__(self, settings: FeatureSettings) -> None:
        self._home = Networks(settings.home_networks) if settings.home_networks else None

    def read(self, frame: pl.DataFrame) -> Traits:
        sizes = np.empty((len(Sizes._fields), frame.height), np.float32)
        for values, name in zip(sizes, Sizes._fields, strict=True):
            np.clip(frame[name].to_numpy(), 0, _LARGEST, out=values, casting="unsafe")
        size = Sizes(*sizes)
        protocol = categories.PROTOCOLS.codes(frame["protocol"])
        state = categories.STATES.codes(frame["state"])
        flags = _integers(frame["tcp_flags"], 2**31, 0) * (protocol == TCP)
        src_port, dst_port = (_integers(frame[name], 2**16, -1) for name in ("src_port", "dst_port"))
        exchange = Exchange(protocol, state, flags, src_port, dst_port, size)
        identity, home, group, known = self._endpoints(frame)

        reply, failed = exchange.is_reply, exchange.failed & ~group
        port = np.where((protocol == TCP) | (protocol == UDP), np.where(reply, src_port, dst_port), -1)
        port_class = categories.port_codes(port)
        infrastructure = (protocol == UDP) & ((port_class == DNS) | (port_class == HOUSEKEEPING))
        start = frame["time"].to_numpy()
        keys = Keys(
            client=np.where(reply, identity[1], identity[0]),
            server=np.where(reply, identity[0], identity[1]),
            port=(protocol.astype(np.int32) << 17) + port,
            end=ticks(start + np.fmax(size.duration, 0)),
            start=fingerprints(start),
            minute=minutes(start),
            usable=known & (start > 0),
            client_home=np.where(reply, home[1], home[0]),
            server_home=np.where(reply, home[0], home[1]),
            reply=reply,
            failed=failed,
            failed_or_empty=failed | exchange.sent_nothing,
            infrastructure=infrastructure,
            call=~(failed | exchange.already_open | infrastructure | reply),
        )
        direction = np.where(known, home[0] * np.uint8(2) + home[1], np.uint8(4))
        codes = (
            direction,
            protocol,
            port_class,
            categories.SERVICES.codes(frame["service"]),
            state,
            categories.flag_codes(flags),
        )
        return Traits(np.array(keys, np.int32), sizes, dict(zip(CATEGORIES, codes, strict=True)))

    def _endpoints(self, frame: pl.DataFrame) -> tuple[NDArray[Any], ...]:
        """Identity and home of [source, destination]; whether the flow is to a group; has both."""
        texts, places = Words.of(pl.concat([frame["src_ip"], frame["dst_ip"]]))
        addresses, ends = addresses_of(texts), places.reshape(2, frame.height).astype(np.intp)
        group = GROUPS.hold(addresses)
        home = (group | ON_LINK.hold(addresses) | (self._home or PRIVATE).hold(addresses)).take(ends)
        if not self._home:
            home |= np.array(
                [frame[name].cast(pl.UInt8).to_numpy() == 1 for name in ("src_local", "dst_local")]
            )
        # The netmask is not known, but nearly every home address that ends in 255 is a broadcast.
        ends_in_255 = (addresses.high == 0) & (addresses.low.astype(np.uint8) == 255)
        to_group = group.take(ends[1]) | (home[1] & ends_in_255.take(ends[1]))
        identity = addresses.identities().view(np.int32).take(ends)
        return identity, home, to_group, np.asarray(addresses.known.take(ends).all(axis=0))


def _integers(column: pl.Series, limit: int, missing: int) -> NDArray[np.int32]:
    """A value that is null, negative or not below the limit counts as missing."""
    values = column.to_numpy()
    return np.where((values >= 0) & (values < limit), values, missing).astype(np.int32)
