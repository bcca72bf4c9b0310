import orjson
import polars as pl
import pytest

from streamids.formats.files import read_files
from streamids.formats.records import ATTACK, BENIGN, NAME_COLUMNS
from streamids.formats.settings import FormatSettings
from streamids.synthetic import scenarios
from streamids.synthetic.connections import DAY, HOUR
from streamids.synthetic.domains import WELL_KNOWN
from streamids.synthetic.office import START
from streamids.synthetic.zeek import mixed_lines, write_logs, zeek_lines


@pytest.fixture(scope="module")
def office():
    return scenarios.compromised_office(hosts=40, days=2)


def test_a_seed_fixes_flows_and_names(office):
    again, _ = scenarios.compromised_office(hosts=40, days=2)
    assert again.flows.equals(office[0].flows)
    assert again.names.equals(office[0].names)


def test_pieces_are_in_order_and_leave_nothing_out(office):
    traffic, _ = office
    pieces = list(traffic.pieces(HOUR))
    assert pl.concat(piece.flows for piece in pieces).equals(traffic.flows)
    names = pl.concat(piece.names for piece in pieces)
    assert names.drop("index").equals(traffic.names.drop("index"))
    assert names.schema == pl.Schema(NAME_COLUMNS)
    assert names["time"].is_sorted()
    assert all((piece.names["time"] // HOUR).n_unique() <= 1 for piece in pieces)


def test_every_attack_starts_on_day_one_and_is_where_its_truth_says(office):
    traffic, intrusions = office
    assert traffic.flows.filter(label=ATTACK).height == sum(each.flows.height for each in intrusions)
    assert len({each.host for each in intrusions}) == len(intrusions) == 13
    for each in intrusions:
        flows = traffic.flows.filter(attack_class=each.kind, **{"src_ip": each.host} if each.host else {})
        assert flows["time"].min() < START + DAY / 8
        names = traffic.names.filter(src_ip=each.host or "")["name"]
        assert each.peer is None or each.peer in flows["dst_ip"] or names.str.ends_with(each.peer).any()


def test_without_attacks_nothing_is_labelled_as_one():
    traffic, intrusions = scenarios.compromised_office(hosts=20, days=1, attacked=False)
    assert (intrusions, traffic.flows.filter(label=ATTACK).height) == ([], 0)


def test_a_host_looks_up_each_server_that_it_names(office):
    names = office[0].names
    answered = names.filter(kind="dns").select("src_ip", "name", dst_ip=pl.col("answers").list.first())
    assert names.filter(kind="tls").join(answered, on=answered.columns, how="anti").is_empty()


def test_obscure_domains_are_polled_by_most_hosts_by_a_few_and_by_one(office):
    calls = office[0].named.filter(~pl.col("name").str.contains_any(WELL_KNOWN), kind="tls", label=BENIGN)
    polled = calls.filter(pl.col("name").str.starts_with("api."), pl.len().over("name", "src_ip") >= 8)
    users = polled.group_by("name").agg(pl.col("src_ip").n_unique())["src_ip"]
    assert users.min() == 1
    assert users.is_between(2, 8).any()
    assert users.max() > 20


def test_the_logs_read_back_as_the_same_flows_with_no_reject(office, tmp_path):
    traffic, _ = office
    write_logs(traffic.pieces(DAY), tmp_path)
    batches = list(read_files(sorted(tmp_path.iterdir()), FormatSettings()))
    assert not any(parsed.rejects for parsed in batches)
    assert (
        sum(records.frame.height for parsed in batches for records in parsed.records) == traffic.flows.height
    )
    assert sum(parsed.skipped for parsed in batches) == traffic.names.height


def test_names_only_add_lines_to_the_demo():
    day = scenarios.named_demo()
    lines = mixed_lines(day)
    assert [line for line in lines if b"conn_state" in line] == zeek_lines(day.flows)
    records = [orjson.loads(line) for line in lines if b"conn_state" not in line]
    names = [record.get("query") or record.get("server_name") or record["host"] for record in records]
    assert sorted(names) == sorted(day.names["name"])
