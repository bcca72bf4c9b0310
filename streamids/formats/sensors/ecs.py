"""Flows in the Elastic Common Schema, as Packetbeat and Filebeat's NetFlow input write them."""

from collections.abc import Set

import numpy as np

from streamids.formats.cells import Cells, Columns, first_known, missing
from streamids.formats.sensor import Sensor, names
from streamids.formats.sensors import filebeat_netflow
from streamids.formats.sensors.exporters import denial_state, firewall_events, unsampled
from streamids.formats.times import between

_KINDS = ("event.dataset", "event.action", "type")
_COUNTS = {
    "src_bytes": "source.bytes",
    "dst_bytes": "destination.bytes",
    "src_packets": "source.packets",
    "dst_packets": "destination.packets",
}


def _is_other_event(keys: Set[str]) -> bool:
    """Flows with no IP layer, and NetFlow options records."""
    return "flowfinal" in keys or "netflowtype" in keys


def _normalise(cells: Cells) -> Columns:
    replies = cells.count("destination.packets")
    # Filebeat gives only the totals for a one-way NetFlow record.
    one_way = np.isnan(replies) & np.isnan(cells.count("destination.bytes"))
    packets, size = (
        first_known(cells.count(f"source.{unit}"), np.where(one_way, cells.count(f"network.{unit}"), np.nan))
        for unit in ("packets", "bytes")
    )
    # Packetbeat's DNS and HTTP transactions have addresses and bytes too, but no packets.
    says_flow = np.fmax.reduce([cells.coded(name, lambda kind: "flow" in kind.lower()) for name in _KINDS])
    is_flow = (says_flow == 1) | ~np.isnan(packets) | (np.isnan(says_flow) & ~np.isnan(size))
    cells.skip((~is_flow & ~np.isnan(says_flow)) | cells.text("event.kind").among("alert"))
    cells.mark_interim(cells.truth("flow.final") == 0)
    cells.reject(~is_flow, "source.packets", "is missing")

    source, destination = cells.address("source.ip"), cells.address("destination.ip")
    cells.require({"source.ip": source, "destination.ip": destination})
    protocol = cells.protocol("network.transport").otherwise(cells.protocol("network.iana_number"))
    start, end = filebeat_netflow.times(cells)
    duration = first_known(
        between(start, end), cells.nanoseconds("event.duration"), filebeat_netflow.duration(cells)
    )
    start = first_known(start, cells.time("event.start"))
    end = first_known(end, cells.time("event.end"))
    # Packetbeat watches both directions, and leaves out the counters of one that was silent.
    silent = np.where(missing(cells.truth("flow.final")), np.nan, 0)
    counts = {name: cells.count(field) for name, field in _COUNTS.items()}
    counts |= {"src_bytes": size, "src_packets": packets}
    counts |= {name: first_known(counts[name], silent) for name in ("dst_bytes", "dst_packets")}
    firewall, rate = filebeat_netflow.firewall_counts(cells), filebeat_netflow.sampling_rate(cells)
    flags = cells.count("netflow.tcp_control_bits", 0xFFFF) % 256
    return {
        "sensor_id": cells.identifier("flow.id"),
        "time": first_known(start, end - duration, cells.time("@timestamp")),
        "src_ip": source,
        "dst_ip": destination,
        **filebeat_netflow.ports(cells, protocol),
        "protocol": protocol,
        "duration": first_known(duration, between(start, end)),
        **{
            name: unsampled(cells, field, first_known(counts[name], firewall[name]), rate)
            for name, field in _COUNTS.items()
        },
        "service": cells.text("network.protocol", str.lower),
        "state": denial_state(firewall_events(cells, "netflow.firewall_event")),
        "tcp_flags": np.where(protocol.among("tcp"), flags, np.nan),
    }


SENSOR = Sensor(
    name="ecs",
    marks=(
        "source.ip",
        "destination.ip",
        "network.transport|network.iana_number|network.bytes|network.packets|"
        "event.dataset|event.start|flow.final",
    ),
    numbers=names(
        "@timestamp event.start event.end event.duration source.port destination.port source.bytes "
        "destination.bytes source.packets destination.packets network.bytes network.packets "
        "netflow.tcp_control_bits"
    ) + filebeat_netflow.NUMBERS,
    texts=(
        *_KINDS,
        *names("event.kind flow.id flow.final source.ip destination.ip"),
        *names("network.transport network.iana_number network.protocol netflow.firewall_event"),
    ),
    aliases={"source.address": "source.ip", "destination.address": "destination.ip"}
    | filebeat_netflow.ALIASES,
    normalise=_normalise,
    shadowed=("type",),
    may_carry_original=True,
    innermost=("source.ip", "destination.ip"),
    is_other_event=_is_other_event,
    example={
        "@timestamp": "2023-11-14T22:14:25.000Z",
        "event": {
            "dataset": "flow", "kind": "event", "action": "network_flow", "category": ["network"],
            "start": "2023-11-14T22:13:20.250Z", "end": "2023-11-14T22:13:21.750Z", "duration": 1500000000,
        },
        "flow": {"id": "EQQA////DP//////FP8BAAEKAQID", "final": True},
        "network": {"transport": "tcp", "type": "ipv4", "bytes": 6088, "packets": 18},
        "source": {"ip": "10.1.2.3", "port": 50312, "bytes": 1360, "packets": 10},
        "destination": {"ip": "192.0.2.80", "port": 443, "bytes": 4728, "packets": 8},
        "type": "flow",
    },
)  # fmt: skip
