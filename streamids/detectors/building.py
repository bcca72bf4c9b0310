"""From settings to the detector that they name."""

from functools import cache
from pkgutil import resolve_name
from typing import Any

from streamids.detectors.contract import Detector
from streamids.detectors.registry import DETECTORS
from streamids.detectors.settings import DetectorSettings
from streamids.features.space import FeatureSpace


@cache
def build_detector(space: FeatureSpace, settings: DetectorSettings) -> Detector[Any]:
    """Cached, so that all partitions share one compiled model."""
    return resolve_name(DETECTORS[settings.detector])(space, settings)
