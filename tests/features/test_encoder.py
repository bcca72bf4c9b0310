import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from streamids.features.encoder import Encoder
from streamids.features.settings import FeatureSettings
from streamids.features.vocabulary import Vocabulary
from streamids.formats.records import Layout

NAMES = ["tcp", "udp", "icmp", "gre", "esp", ""]


@given(st.lists(st.sampled_from([*NAMES, None])), st.integers(0, 20), st.booleans())
def test_codes_follow_first_appearance_however_batches_fall(names, cut, as_enum):
    column = pl.Series(names, dtype=pl.Enum(NAMES) if as_enum else pl.String)
    vocabulary = Vocabulary(slots=4)
    codes = [*vocabulary.encode(column[:cut]), *vocabulary.encode(column[cut:])]
    order = list(dict.fromkeys(names))
    assert codes == [min(order.index(name), 3) for name in names]


def test_a_million_categories_take_no_more_room():
    vocabulary = Vocabulary(slots=8)
    codes = vocabulary.encode(pl.int_range(1_000_000, eager=True).cast(pl.String))
    assert codes[:9].tolist() == [0, 1, 2, 3, 4, 5, 6, 7, 7]
    assert codes.max() == len(vocabulary.names) == 7


def test_named_features_mean_the_same_to_an_encoder_with_another_vocabulary():
    layout = Layout("toy", ("size",), (("kind", 4),))
    records = pl.DataFrame(
        {"size": [1e300, None], "kind": ["a", "b"], "label": [1, 0], "attack_class": ["scan", None]},
        schema_overrides={"label": pl.Int8},
    )
    first, second = Encoder(layout, FeatureSettings()), Encoder(layout, FeatureSettings())
    rows = first.encode(records)
    second.encode(records.reverse())
    named = first.named(rows)
    again = second.rows(second.from_named(named), records["label"], records["attack_class"])
    np.testing.assert_equal(again.numeric, np.array([[1e15], [np.nan]], np.float32))
    assert (rows.codes.ravel().tolist(), again.codes.ravel().tolist()) == ([0, 1], [1, 0])
