"""NSL-KDD's two parts as rows, with attack families for classes."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from streamids.detectors.birch.families import FAMILIES
from streamids.features.encoder import Encoder
from streamids.features.settings import FeatureSettings
from streamids.features.space import FeatureSpace, Rows
from streamids.formats.files import read_files
from streamids.formats.settings import FormatSettings


@dataclass(frozen=True)
class NslKdd:
    space: FeatureSpace
    families: list[str]
    """By class code."""
    train: Rows
    train_types: np.ndarray
    """Each training row's attack type, or `normal`."""
    test: Rows
    test_types: np.ndarray


def load(train, test):
    parts = [
        [records for parsed in read_files([path], FormatSettings()) for records in parsed.records]
        for path in (train, test)
    ]
    encoder = Encoder(parts[0][0].layout, FeatureSettings())
    columns = []
    for part in parts:
        frame = pl.concat(records.frame for records in part)
        types = frame["attack_class"]
        columns += [
            encoder.encode(frame.with_columns(types.replace(FAMILIES))),
            types.fill_null("normal").to_numpy().astype(str),
        ]
    return NslKdd(encoder.space, list(encoder.classes.names), *columns)
