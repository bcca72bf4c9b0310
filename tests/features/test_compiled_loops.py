import jax
import numpy as np

from streamids.features.flow import FlowFeatures
from streamids.features.settings import FeatureSettings
from tests.features.made_up import NOON, flows


def test_xla_runs_each_loop_over_flows_as_one_operation(tmp_path):
    """`in_sequence` relies on an undocumented attribute. If XLA ignores it, results are right but slow."""
    deriver, batch = FlowFeatures(FeatureSettings()), flows(time=NOON + np.arange(1000))
    deriver.derive(batch)
    with jax.profiler.trace(tmp_path):
        deriver.derive(batch)
    (file,) = tmp_path.rglob("*.xplane.pb")
    planes = jax.profiler.ProfileData.from_file(str(file)).planes
    events = (event for plane in planes for line in plane.lines for event in line.events)
    assert 0 < sum("hlo_op" in dict(event.stats) for event in events) < batch.height
