import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from streamids.errors import StreamidsError
from streamids.pipeline import snapshot

leaves = st.one_of(
    st.none(),
    st.text(),
    st.integers(-(2**63), 2**63 - 1),
    st.floats(allow_nan=False, allow_infinity=False),
    arrays(st.sampled_from(["f4", "f8", "i1", "u4", "i8", "?"]), array_shapes(min_dims=0, min_side=0)),
)


@given(st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8))
def test_a_tree_comes_back_as_it_went_in(tree):
    np.testing.assert_equal(snapshot.decode(snapshot.encode(tree)), tree)


def test_every_changed_or_missing_byte_is_noticed():
    blob = snapshot.encode({"weights": np.arange(20, dtype=np.float32)})
    for place in range(len(blob)):
        for damaged in (blob[:place], blob[:place] + bytes([blob[place] ^ 1]) + blob[place + 1 :]):
            with pytest.raises(StreamidsError):
                snapshot.decode(damaged)


def test_a_newer_format_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(snapshot, "VERSION", snapshot.VERSION + 1)
        blob = snapshot.encode({})
    with pytest.raises(StreamidsError, match="upgrade streamids"):
        snapshot.decode(blob)


def test_a_body_past_the_limit_is_refused(monkeypatch):
    blob = snapshot.encode(np.zeros(1000))
    monkeypatch.setattr(snapshot, "LARGEST", 1000)
    with pytest.raises(StreamidsError, match="would expand"):
        snapshot.decode(blob)


def test_objects_are_never_stored():
    with pytest.raises(TypeError):
        snapshot.encode({"model": object()})
