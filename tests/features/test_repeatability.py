import re

import jax
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamids.errors import StreamidsError
from streamids.features import flow
from streamids.features.context import new_context
from streamids.features.flow import SPAN, FlowFeatures
from streamids.features.outcomes import Sizes
from streamids.features.packing import unpack
from streamids.features.settings import FeatureSettings
from streamids.features.traits import Keys
from streamids.formats.records import FLOW_COLUMNS
from streamids.pipeline import snapshot
from streamids.synthetic import scenarios
from tests.features.made_up import NOON, flows

ADDRESSES = st.sampled_from(
    [None, "10.0.0.1", "10.0.0.2", "192.0.2.1", "2001:db8::1", "ff02::1", "aa:bb", ""]
)
COUNTS = st.none() | st.integers(-5, 2000) | st.integers(0, 2**63 - 1)
PORTS = st.none() | st.sampled_from([-7, 0, 53, 443, 50000, 70000])
ANY_FLOAT = st.floats(allow_nan=False, allow_infinity=False)
ODD_FLOWS = st.fixed_dictionaries(
    {
        "time": st.none() | st.floats(NOON - 9000, NOON + 9000) | ANY_FLOAT,
        "duration": st.none() | st.floats(0, 100) | ANY_FLOAT,
        **dict.fromkeys(("src_ip", "dst_ip"), ADDRESSES),
        **dict.fromkeys(("src_port", "dst_port", "tcp_flags"), PORTS),
        **dict.fromkeys(("src_bytes", "dst_bytes", "src_packets", "dst_packets"), COUNTS),
        **dict.fromkeys(("src_local", "dst_local"), st.none() | st.booleans()),
        "protocol": st.sampled_from([None, "tcp", "udp", "icmp", "gre"]),
        "service": st.sampled_from([None, "dns", "irc"]),
        "state": st.sampled_from([None, "S0", "SF", "OTH"]),
    }
)


@pytest.fixture(scope="module")
def traffic():
    return scenarios.demo()[26_000 : 26_000 + 2 * SPAN + 500]


def in_batches(frame, cuts):
    """Every other cut is also a restart from a snapshot."""
    deriver, parts = FlowFeatures(FeatureSettings()), []
    edges = [0, *sorted(cuts), frame.height]
    for number in range(len(edges) - 1):
        if number % 2:
            stored = snapshot.encode(deriver.dump())
            deriver = FlowFeatures(FeatureSettings())
            deriver.restore(snapshot.decode(stored))
        parts.append(deriver.derive(frame[edges[number] : edges[number + 1]]))
    return pl.concat(parts)


@given(st.lists(st.integers(0, 2 * SPAN + 500), min_size=1, max_size=3))
def test_features_do_not_depend_on_batches_restarts_or_later_flows(traffic, cuts):
    assert in_batches(traffic, cuts).equals(in_batches(traffic, []))


@pytest.mark.filterwarnings("error")
@given(st.lists(ODD_FLOWS, min_size=1, max_size=25), st.integers(0, 25))
def test_odd_flows_give_repeatable_features_that_are_never_infinite(rows, cut):
    frame = pl.DataFrame(rows, FLOW_COLUMNS)
    whole = in_batches(frame, [])
    assert in_batches(frame, [min(cut, frame.height)]).equals(whole)
    values = whole.select(FlowFeatures.numeric).to_numpy()
    assert not (np.isinf(values) | (values < 0)).any()


def test_a_snapshot_is_a_copy_and_can_be_restored_twice():
    deriver = FlowFeatures(FeatureSettings())
    deriver.derive(flows())
    stored = deriver.dump()
    expected = deriver.derive(flows())
    for _ in range(2):
        deriver.restore(stored)
        assert deriver.derive(flows()).equals(expected)


def test_context_of_another_shape_is_refused():
    deriver = FlowFeatures(FeatureSettings())
    with pytest.raises(StreamidsError, match="another version"):
        deriver.restore(deriver.dump() | {"pairs": np.zeros((9, 4, 8), np.int32)})


def test_hashes_that_snapshots_hold_do_not_change():
    deriver = FlowFeatures(FeatureSettings())
    deriver.derive(flows(dst_ip=["198.51.100.7", "2001:db8::1", "gateway"]))
    tags = np.asarray(unpack(deriver.dump()).channels)[:, 0, 0]
    assert {int(bucket): int(tags[bucket]) for bucket in np.flatnonzero(tags)} == {
        4219: 928344612,
        6882: 269621518,
        9481: 649479415,
    }


def test_a_compacted_context_takes_room_for_its_flows_up_to_a_limit():
    def held():
        deriver.compact()
        return sum(array.nbytes for array in jax.tree.leaves(vars(deriver)["_context"]))

    deriver = FlowFeatures(FeatureSettings())
    deriver.derive(scenarios.quiet(1000))
    assert held() < 150_000
    deriver.derive(scenarios.flooded(100_000))
    assert held() < 4e6


def test_compacting_between_batches_changes_no_feature():
    frame, deriver, parts = scenarios.quiet(1500), FlowFeatures(FeatureSettings()), []
    for batch in frame.iter_slices(400):
        parts.append(deriver.derive(batch))
        deriver.compact()
    assert pl.concat(parts).equals(FlowFeatures(FeatureSettings()).derive(frame))


def test_the_compiler_updates_the_tables_in_place():
    """A copy of a table for each flow would be a thousand times slower, and just as correct."""
    keys, sizes = (
        np.zeros((len(Keys._fields), SPAN), np.int32),
        np.zeros((len(Sizes._fields), SPAN), np.float32),
    )
    program = flow._derive_span.lower(new_context(), keys, sizes, np.int32(1)).compile().as_text()
    operations = set(re.findall(r"= s32\[\d{4,},4,8\]\S* ([a-z-]+)\(", program))
    assert "dynamic-update-slice" in operations
    assert "copy" not in operations
