"""The kinds of alert, and their severities."""

from typing import Literal

ModelKind = Literal["unusual", "probes", "scan", "flood", "upload", "repeated"]
FindingKind = Literal[
    "beacon",
    "long_connection",
    "dns_tunnel",
    "generated_domains",
    "lateral_movement",
    "scan",
    "password_guessing",
    "upload",
    "indicator",
]
Kind = Literal[ModelKind, FindingKind]
