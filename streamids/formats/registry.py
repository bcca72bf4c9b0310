"""Every sensor and dataset. A record belongs to the first whose marks it has."""

from streamids.formats.records import Layout
from streamids.formats.sensor import Sensor
from streamids.formats.sensors import argus, flow, kdd, unsw, zeek

SENSORS: list[Sensor] = [
    zeek.SENSOR,
    kdd.SENSOR,
    unsw.RAW,
    unsw.FEATURES,
    argus.SENSOR,
    flow.SENSOR,
]

# The layouts that are known before any input: all but those of users' own tables.
LAYOUTS: tuple[Layout, ...] = tuple(dict.fromkeys(sensor.layout for sensor in SENSORS))
