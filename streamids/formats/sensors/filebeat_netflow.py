"""The exporter's own fields, which Filebeat's NetFlow input keeps under `netflow` and does not map to ECS."""

import numpy as np

from streamids.formats.cells import Cells, Numbers, first_known
from streamids.formats.sensor import names
from streamids.formats.sensors import icmp
from streamids.formats.sensors.exporters import given
from streamids.formats.words import Words

_FIREWALL_COUNTS = {
    "src_bytes": "initiator_octets",
    "dst_bytes": "responder_octets",
    "src_packets": "initiator_packets",
    "dst_packets": "responder_packets",
}
_FIELDS = names(
    "flow_start_milliseconds flow_end_milliseconds flow_duration_milliseconds observation_time_milliseconds "
    "exporter.sampling_interval sampling_interval sampling_packet_interval sampling_packet_space "
    "icmp_type_code_ipv4 icmp_type_ipv4 icmp_code_ipv4"
)
_SPELLINGS = {
    f"flow_{edge}_{unit}": f"flow_{edge}_milliseconds"
    for edge in ("start", "end")
    for unit in names("milliseconds microseconds nanoseconds seconds")
} | {
    "sampler_random_interval": "sampling_interval",
    "fw_event": "firewall_event",
    **{f"icmp_{part}_ipv6": f"icmp_{part}_ipv4" for part in ("type_code", "type", "code")},
}

NUMBERS = tuple(f"netflow.{name}" for name in (*_FIELDS, *_FIREWALL_COUNTS.values()))
ALIASES = {f"netflow.{spelling}": f"netflow.{name}" for spelling, name in _SPELLINGS.items()}


def times(cells: Cells) -> tuple[Numbers, Numbers]:
    """IPFIX's absolute start and end. Filebeat fills `event.start` only from times since boot."""
    start, end, observed = (
        cells.time(f"netflow.{name}_milliseconds", zero_is_unknown=True)
        for name in ("flow_start", "flow_end", "observation_time")
    )
    # A firewall's connection ends at the time of its last event.
    return start, first_known(end, np.where(observed >= start, observed, np.nan))


def duration(cells: Cells) -> Numbers:
    return cells.number("netflow.flow_duration_milliseconds") / 1000


def firewall_counts(cells: Cells) -> dict[str, Numbers]:
    return {name: given(cells.count(f"netflow.{field}")) for name, field in _FIREWALL_COUNTS.items()}


def sampling_rate(cells: Cells) -> Numbers:
    taken, passed = (given(cells.count(f"netflow.sampling_packet_{part}")) for part in ("interval", "space"))
    # The two highest bits of NetFlow 5's interval are the sampling mode.
    in_header = cells.count("netflow.exporter.sampling_interval") % 2**14
    return first_known(given(cells.count("netflow.sampling_interval")), (taken + passed) / taken, in_header)


def ports(cells: Cells, protocol: Words) -> dict[str, Numbers]:
    packed = cells.port("netflow.icmp_type_code_ipv4")
    kind = first_known(given(packed) // 256, cells.port("netflow.icmp_type_ipv4"), packed)
    code = first_known(given(packed) % 256, cells.port("netflow.icmp_code_ipv4"), packed)
    return icmp.netflow_ports(protocol, cells.port("source.port"), cells.port("destination.port"), kind, code)
