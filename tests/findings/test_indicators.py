import pytest
from click.testing import CliRunner

from streamids.cli.main import main
from streamids.findings.indicator_files import read_indicators
from tests.findings.records import DOMAIN, HOST, SERVER, Hunt, conn, every, findings, found, lookup, tls

INTEL = "#fields\tindicator\tindicator_type\tmeta.source\n"


@pytest.fixture
def listing(tmp_path):
    def write(text):
        (tmp_path / "bad.txt").write_text(text)
        return (tmp_path / "bad.txt",)

    return write


@pytest.mark.parametrize(
    "line",
    [
        SERVER, "203.0.113.0/24", "203.0.113.77/24", "203.0.113[.]9", f" {SERVER}:8080  # seen in March",
        f'"{SERVER}","botnet"', f"2024-03-01;{SERVER};botnet", f"\ufeff{SERVER}\r", f"hxxp://{SERVER}/gate.php",
        f"{INTEL}{SERVER}\tIntel::ADDR\tour feed", f"{INTEL}203.0.0.0/16\tIntel::SUBNET\t-",
    ],
)  # fmt: skip
def test_an_address_is_listed_in_any_usual_way(line, listing, caplog):
    records = [conn(0), conn(1, server="198.51.100.1")]
    assert found(records, indicators=listing(line)) == [("indicator", HOST, SERVER)]
    assert not caplog.records


@pytest.mark.parametrize(
    "line",
    [
        DOMAIN, f"*.{DOMAIN.upper()}.", f"0.0.0.0 {DOMAIN}", f"https://cdn.{DOMAIN}/a?b",
        f"{INTEL}{DOMAIN}\tIntel::DOMAIN\tfeed", f"{INTEL}cdn.{DOMAIN}/a\tIntel::URL\tfeed",
    ],
)  # fmt: skip
def test_a_domain_covers_its_names_whether_reached_or_only_looked_up(line, listing):
    other = tls([conn(1, server="198.51.100.1")], f"not{DOMAIN}")
    for records in (tls([conn(0)], f"cdn.{DOMAIN}"), lookup(0, f"cdn.{DOMAIN}", missing=True)):
        assert found(records + other, indicators=listing(line)) == [("indicator", HOST, DOMAIN)]


def test_ipv6(listing):
    records = [conn(0, "fd00::7", "2001:db8:1::9"), conn(0, "fd00::7", "2001:db9::9")]
    assert found(records, indicators=listing("2001:DB8::/32")) == [("indicator", "fd00::7", "2001:db8:1::9")]


def test_a_bad_line_is_reported_and_costs_only_itself(listing, caplog):
    [path] = listing(
        f"# a feed\n\n999.1.1.1\n10.0.0.0/99\nhttps://github.com/a/b\n{SERVER}\n{INTEL}abc123\tIntel::FILE_HASH\t-\n"
    )
    assert list(map(str, read_indicators(path).networks)) == [f"{SERVER}/32"]
    assert [record.getMessage().split(": ")[0] for record in caplog.records] == [
        f"{path}:{n}" for n in (3, 4, 5)
    ]


def test_a_changed_file_is_read_again_and_applies_to_the_past(listing):
    paths = listing("198.51.100.1")
    hunt = Hunt(indicators=paths).add([conn(0)])
    assert hunt.findings() == []
    assert not hunt.hunter.has_news
    listing(f"198.51.100.1\n{SERVER}")
    assert hunt.hunter.has_news
    assert len(hunt.findings()) == 1
    paths[0].unlink()
    assert len(hunt.findings()) == 1
    listing("")
    assert hunt.findings() == []


def test_a_missing_file_is_an_error_at_the_start(tmp_path):
    done = CliRunner().invoke(main, ["worker", "--indicators", str(tmp_path / "absent")])
    assert done.exit_code == 2
    assert "--indicators: there is no file" in done.output


def test_a_listed_beacon_is_one_finding_with_both_kinds_of_evidence(listing):
    [finding] = findings([conn(at) for at in every(60, hours=2)], indicators=listing(SERVER))
    assert finding["kind"] == "indicator"
    assert {"contacts", "period_seconds"} <= finding["evidence"].keys()


def test_a_listed_caller_counts_only_if_it_was_answered(listing):
    paths = listing(SERVER)
    assert found([conn(0, SERVER, HOST, state="S0")], indicators=paths) == []
    assert found([conn(0, SERVER, HOST)], indicators=paths) == [("indicator", SERVER, HOST)]
