import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from streamids.formats.files import read_files
from streamids.formats.messages import MessageParser
from streamids.formats.records import ATTACK, BENIGN, FLOW_COLUMNS
from streamids.formats.settings import FormatSettings
from streamids.synthetic import attacks, scenarios
from streamids.synthetic.connections import DAY, HOUR
from streamids.synthetic.office import BACKUP, NEW_APPLICATION, START
from streamids.synthetic.zeek import write_zeek, zeek_lines


@pytest.fixture(scope="module")
def demo():
    return scenarios.demo()


def test_a_seed_fixes_the_traffic(demo):
    assert scenarios.demo().equals(demo)
    assert not scenarios.demo(seed=1).head(100).equals(demo.head(100))


def test_the_demo_warms_up_on_benign_traffic_before_its_attacks(demo):
    assert (demo["label"] == ATTACK).arg_max() > 10_000
    assert demo.filter(label=ATTACK)["attack_class"].n_unique() == 5
    assert demo["sensor_id"].is_unique().all()
    assert 0.1 < (demo["time"].diff() < 0).mean() < 0.6


def test_zeek_files_and_messages_read_back_as_the_same_flows(demo, tmp_path):
    write_zeek(demo, tmp_path / "conn.log")
    from_file = list(read_files([tmp_path / "conn.log"], FormatSettings()))
    for batches in (from_file, [MessageParser(FormatSettings()).parse(zeek_lines(demo))]):
        read = pl.concat(records.frame for parsed in batches for records in parsed.records)
        assert_frame_equal(read.select(demo.columns), demo, rel_tol=0, abs_tol=1e-5)


def test_lines_can_leave_the_labels_out(demo):
    assert not any(b"label" in line for line in zeek_lines(demo, labelled=False))


def test_the_week_has_days_nights_backups_a_new_service_and_one_victim():
    week = scenarios.week(hosts=200).with_columns(
        day=(pl.col("time") - START) // DAY, hour=(pl.col("time") - START) % DAY // HOUR
    )
    assert week.filter(pl.col("src_local"))["src_ip"].n_unique() == 210
    assert week.filter(day=1, hour=10).height > 5 * week.filter(day=1, hour=23).height
    backups = week.filter(dst_port=BACKUP.port, label=BENIGN)
    assert (set(backups["day"]), set(backups["hour"])) == (set(range(7)), {1, 2})
    assert week.filter(dst_port=NEW_APPLICATION.port, label=BENIGN)["day"].min() == 3
    assert week.filter(label=ATTACK).select("day", "src_ip").unique()["day"].to_list() == [4]


@pytest.mark.parametrize("flows", [1, 7, 3000, 60_000])
def test_benchmark_traffic_has_the_length_asked_for(flows):
    assert scenarios.quiet(flows).height == scenarios.flooded(flows).height == flows


@pytest.mark.parametrize("probes", [10, 253, 700])
def test_a_sweep_never_repeats_a_neighbour_or_hits_its_own_host(probes):
    targets = set(attacks.slow_scan("192.168.1.9", START, probes=probes)["dst_ip"])
    assert len(targets - {"192.168.1.9"}) == probes


def test_a_beacons_pauses_keep_within_its_jitter():
    pauses = np.diff(attacks.beacon("192.168.1.9", START, period=100, jitter=0.3)["time"])
    assert 70 <= pauses.min() < 75 < 125 < pauses.max() <= 130


def test_injection_keeps_the_capture_and_leaves_no_field_that_gives_the_attack_away(demo):
    blank = (pl.lit(None, FLOW_COLUMNS[name]).alias(name) for name in ("src_local", "dst_local", "service"))
    capture = demo.filter(label=BENIGN).with_columns(blank)
    merged = attacks.inject(capture, attacks.beacon("10.0.1.11", START + 9 * HOUR))
    assert merged.filter(label=BENIGN).drop("index").equals(capture.drop("index"))
    assert merged["src_local"].null_count() == merged["service"].null_count() == merged.height
    lag = merged.select(pl.col("time").cum_max() - pl.col("time")).filter(merged["label"] == ATTACK)
    assert lag.height == 240
    assert lag["time"].max() < 310
