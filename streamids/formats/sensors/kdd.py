"""KDD Cup 1999 and NSL-KDD, which share their 41 features."""

from streamids.formats.cells import Cells, Columns
from streamids.formats.labels import by_name
from streamids.formats.records import Layout
from streamids.formats.sensor import Headerless, Sensor, names

FIELDS = names(
    "duration protocol_type service flag src_bytes dst_bytes land wrong_fragment urgent hot "
    "num_failed_logins logged_in num_compromised root_shell su_attempted num_root num_file_creations "
    "num_shells num_access_files num_outbound_cmds is_host_login is_guest_login count srv_count serror_rate "
    "srv_serror_rate rerror_rate srv_rerror_rate same_srv_rate diff_srv_rate srv_diff_host_rate "
    "dst_host_count dst_host_srv_count dst_host_same_srv_rate dst_host_diff_srv_rate "
    "dst_host_same_src_port_rate dst_host_srv_diff_host_rate dst_host_serror_rate dst_host_srv_serror_rate "
    "dst_host_rerror_rate dst_host_srv_rerror_rate"
)
_SLOTS = {"protocol_type": 4, "service": 72, "flag": 12}
LAYOUT = Layout("kdd", tuple(name for name in FIELDS if name not in _SLOTS), tuple(_SLOTS.items()))


def _normalise(cells: Cells) -> Columns:
    columns: Columns = {name: cells.text(name) if name in _SLOTS else cells.number(name) for name in FIELDS}
    columns["protocol_type"] = cells.protocol("protocol_type")
    cells.require(columns)
    return columns


SENSOR = Sensor(
    name="kdd",
    marks=("protocol_type|flag", "dst_host_srv_count|srv_serror_rate", "num_file_creations|num_access_files"),
    numbers=LAYOUT.numeric,
    texts=tuple(_SLOTS),
    aliases=dict.fromkeys(names("class labels attack attack_type outcome target xAttack"), "label"),
    normalise=_normalise,
    layout=LAYOUT,
    label=by_name,
    headerless=tuple(
        Headerless(FIELDS + extra, r"[^,]*,(tcp|udp|icmp),")
        for extra in ((), ("label",), ("label", "difficulty"))
    ),
    example=dict.fromkeys(FIELDS, 0)
    | {"protocol_type": "tcp", "service": "http", "flag": "SF", "src_bytes": 230, "same_srv_rate": 0.5},
)
