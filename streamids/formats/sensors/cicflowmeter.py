"""CICFlowMeter and the CIC-IDS datasets. A row with addresses is a flow; any other gives its statistics."""

import numpy as np

from streamids.formats.cells import Cells, Columns, Numbers, first_known
from streamids.formats.labels import Meaning, by_name
from streamids.formats.records import UNKNOWN, Layout
from streamids.formats.sensor import Sensor, names
from streamids.formats.sensors import icmp
from streamids.formats.states import connection_state


def _statistics() -> dict[str, str]:
    """Each statistic, with its spellings in version 3 (CIC-IDS2017), CSE-CIC-IDS2018 and version 4."""
    found = {"flow_duration": "", "flow_bytes_s": "flow_byts_s", "flow_packets_s": "flow_pkts_s"}
    for side, word in (("fwd", "forward"), ("bwd", "backward")):
        found |= {
            f"total_{side}_packets": f"total_{word}_packets tot_{side}_pkts total_{side}_packet",
            f"total_length_of_{side}_packets": (
                f"totlen_{side}_pkts total_length_of_{side}_packet {side}_packets_length_total"
            ),
            f"{side}_iat_total": f"{side}_iat_tot",
            f"{side}_psh_flags": "",
            f"{side}_urg_flags": "",
            f"{side}_header_length": f"{side}_header_len",
            f"{side}_packets_s": f"{side}_pkts_s",
            f"avg_{side}_segment_size": f"{side}_seg_size_avg {side}_segment_size_avg",
            f"{side}_avg_bytes_bulk": f"{side}_byts_b_avg {side}_bytes_bulk_avg",
            f"{side}_avg_packets_bulk": f"{side}_pkts_b_avg {side}_packet_bulk_avg",
            f"{side}_avg_bulk_rate": f"{side}_blk_rate_avg {side}_bulk_rate_avg",
            f"subflow_{side}_packets": f"subflow_{side}_pkts",
            f"subflow_{side}_bytes": f"subflow_{side}_byts",
            f"init_win_bytes_{side}": (
                f"init_win_bytes_{word} init_{side}_win_byts {side}_init_win_bytes init_{side}_win_bytes"
            ),
        }
    for measure in names("max min mean std"):
        found |= {f"{side}_packet_length_{measure}": f"{side}_pkt_len_{measure}" for side in ("fwd", "bwd")}
        found |= {f"{what}_{measure}": "" for what in names("flow_iat fwd_iat bwd_iat active idle")}
        found[f"packet_length_{measure}"] = f"{measure}_packet_length pkt_len_{measure}"
    found |= {f"{flag}_flag_count": f"{flag}_flag_cnt" for flag in names("fin syn rst psh ack urg ece")}
    return found | {
        "cwr_flag_count": "cwe_flag_count",
        "packet_length_variance": "pkt_len_var",
        "down_up_ratio": "",
        "average_packet_size": "pkt_size_avg avg_packet_size",
        "act_data_pkt_fwd": "fwd_act_data_pkts fwd_act_data_packets",
        "min_seg_size_fwd": "min_seg_size_forward fwd_seg_size_min",
    }


_STATISTICS = _statistics()
_ALIASES = {spelling: name for name, spellings in _STATISTICS.items() for spelling in names(spellings)} | {
    "source_ip": "src_ip",
    "source_port": "src_port",
    "destination_ip": "dst_ip",
    "destination_port": "dst_port",
    # DAPT 2020 has these in place of Label.
    "activity": "label",
    "stage": "label",
}
_TIMES = [name for name in _STATISTICS if {"duration", "iat", "active", "idle"} & set(name.split("_"))]
_MARKS = ("flow_duration", "total_fwd_packets|total_length_of_fwd_packets")
LAYOUT = Layout("cicflowmeter", ("dst_port", *_STATISTICS), (("protocol", 4),))


def _label(text: str) -> Meaning:
    """The meter itself fills the column with a placeholder."""
    return Meaning(UNKNOWN) if text.lower() in ("cic", "iscx", "needmanuallabel") else by_name(text)


def _to_microseconds(cells: Cells) -> Numbers:
    """Each row's factor. Since 0.3 the Python meter writes seconds under the same names.

    Every version writes its rates per second, so a count over its rate is the true duration.
    """
    packets, size = (
        cells.measure(pattern.format("fwd")) + cells.measure(pattern.format("bwd"))
        for pattern in ("total_{}_packets", "total_length_of_{}_packets")
    )
    with np.errstate(all="ignore"):
        seconds = first_known(packets / cells.measure("flow_packets_s"), size / cells.measure("flow_bytes_s"))
        ratio = cells.measure("flow_duration") / seconds
    return np.where((ratio > 0.5) & (ratio < 2), 1e6, 1.0)


def _normalise_flow(cells: Cells) -> Columns:
    source, destination, protocol = (
        cells.address("src_ip"),
        cells.address("dst_ip"),
        cells.protocol("protocol"),
    )
    cells.require({"src_ip": source, "dst_ip": destination})
    # The meter writes a negative duration when packets come out of order.
    microseconds = cells.number("flow_duration", low=-1e15) * _to_microseconds(cells)
    replies = cells.count("total_bwd_packets")
    # Corrected versions of the meter have these columns, with -1 for other protocols.
    kind, code = (cells.measure(name) for name in ("icmp_type", "icmp_code"))
    kind = np.where(np.minimum(kind, code) >= 0, kind, np.nan)
    return {
        "sensor_id": cells.identifier("flow_id"),
        "time": cells.time("timestamp"),
        "src_ip": source,
        "dst_ip": destination,
        **icmp.ports(protocol, cells.port("src_port"), cells.port("dst_port"), kind, code),
        "protocol": protocol,
        "duration": np.where(microseconds >= 0, microseconds / 1e6, np.nan),
        "src_bytes": cells.count("total_length_of_fwd_packets"),
        "dst_bytes": cells.count("total_length_of_bwd_packets"),
        "src_packets": cells.count("total_fwd_packets"),
        "dst_packets": replies,
        "state": connection_state(protocol, replies, cells.unknown, cells.unknown),
    }


def _normalise_features(cells: Cells) -> Columns:
    # A rate over no time is written as Infinity or NaN, and -1 stands for "no TCP window".
    factor = _to_microseconds(cells)
    columns: Columns = {name: cells.measure(name) for name in _STATISTICS}
    columns |= {name: cells.measure(name) * factor for name in _TIMES}
    cells.require({"flow_duration": columns["flow_duration"]})
    return {"dst_port": cells.port("dst_port"), "protocol": cells.protocol("protocol"), **columns}


_EXAMPLE = dict.fromkeys(_STATISTICS, 1234.5) | {
    "dst_port": 443, "protocol": 6, "flow_duration": 1500000, "total_fwd_packets": 10, "total_bwd_packets": 8,
    "total_length_of_fwd_packets": 700, "total_length_of_bwd_packets": 4200,
}  # fmt: skip

FLOWS = Sensor(
    name="cicflowmeter",
    marks=(*_MARKS, "src_ip|dst_ip"),
    numbers=names(
        "timestamp src_port dst_port flow_duration total_fwd_packets total_bwd_packets "
        "total_length_of_fwd_packets total_length_of_bwd_packets flow_packets_s flow_bytes_s "
        "icmp_type icmp_code"
    ),
    texts=names("flow_id src_ip dst_ip protocol"),
    aliases=_ALIASES,
    normalise=_normalise_flow,
    label=_label,
    date_order="day-first",
    example={
        "src_ip": "10.1.2.3",
        "src_port": 50312,
        "dst_ip": "192.0.2.80",
        "timestamp": "14/11/2023 22:13:20",
    }
    | _EXAMPLE,
)

FEATURES = Sensor(
    name="cicflowmeter-features",
    marks=(*_MARKS, "flow_iat_mean|fwd_iat_mean"),
    numbers=LAYOUT.numeric,
    texts=("protocol",),
    aliases=_ALIASES,
    normalise=_normalise_features,
    layout=LAYOUT,
    label=_label,
    example=_EXAMPLE,
)
