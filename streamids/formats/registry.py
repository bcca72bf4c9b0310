"""Every sensor and dataset. A record belongs to the first whose marks it has."""

from streamids.formats.records import Layout
from streamids.formats.sensor import Sensor
from streamids.formats.sensors import (
    argus,
    aws_vpc,
    cicflowmeter,
    ecs,
    filebeat_modules,
    flow,
    goflow,
    kdd,
    nfdump,
    suricata,
    unsw,
    zeek,
)

SENSORS: list[Sensor] = [
    filebeat_modules.ZEEK,
    filebeat_modules.SURICATA,
    zeek.SENSOR,
    suricata.SENSOR,
    goflow.SENSOR,
    aws_vpc.SENSOR,
    nfdump.SENSOR,
    cicflowmeter.FLOWS,
    cicflowmeter.FEATURES,
    ecs.SENSOR,
    kdd.SENSOR,
    unsw.RAW,
    unsw.FEATURES,
    argus.SENSOR,
    flow.SENSOR,
]

# The layouts that are known before any input: all but those of users' own tables.
LAYOUTS: tuple[Layout, ...] = tuple(dict.fromkeys(sensor.layout for sensor in SENSORS))
