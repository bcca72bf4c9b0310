"""Every sensor and dataset. A record belongs to the first whose marks it has."""

from pkgutil import resolve_name

from streamids.formats.records import Layout
from streamids.formats.sensor import Sensor

# Each is a module in sensors/, and a name in it.
_NAMES = (
    "filebeat_modules:ZEEK",
    "filebeat_modules:SURICATA",
    "zeek:SENSOR",
    "security_onion:SENSOR",
    "suricata:SENSOR",
    "pcap:SENSOR",
    "goflow:SENSOR",
    "azure:SENSOR",
    "gcp_vpc:SENSOR",
    "aws_vpc:SENSOR",
    "nfdump:SENSOR",
    "cicflowmeter:FLOWS",
    "cicflowmeter:FEATURES",
    "ecs:SENSOR",
    "kdd:SENSOR",
    "unsw:RAW",
    "unsw:FEATURES",
    "argus:SENSOR",
    "flow:SENSOR",
)

SENSORS: list[Sensor] = [resolve_name(f"streamids.formats.sensors.{name}") for name in _NAMES]

# The layouts that are known before any input: all but those of users' own tables.
LAYOUTS: tuple[Layout, ...] = tuple(dict.fromkeys(sensor.layout for sensor in SENSORS))
