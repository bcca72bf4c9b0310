"""A folder or a file is read whole, or the user is told what is missing."""

import os
from pathlib import Path

import orjson
import pytest

from streamids.errors import StreamidsError
from streamids.formats.sensors import suricata, zeek
from tests.formats.reading import parse, read, read_bytes


def conn(uid):
    return orjson.dumps(zeek.SENSOR.example | {"uid": uid}) + b"\n"


@pytest.fixture
def logs(tmp_path):
    for folder, uid in (("logs/2024-01-01", "Cold01"), ("spool", "Cnew01")):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "conn.log").write_bytes(conn(uid))
    return tmp_path / "logs"


def test_a_linked_subfolder_is_read(logs):
    (logs / "current").symlink_to("../spool")
    assert read(logs).column("sensor_id") == ["Cold01", "Cnew01"]


def test_links_within_the_folder_and_back_up_add_nothing(logs):
    for name, target in {
        "0-latest": "2024-01-01",
        "last.log": "2024-01-01/conn.log",
        "self": ".",
        "up": "..",
    }.items():
        (logs / name).symlink_to(target)
    result = read(logs)
    assert result.column("sensor_id") == ["Cold01"]
    assert result.notes == [f"{logs}/2024-01-01/conn.log: zeek"]


@pytest.mark.parametrize("suffixes", [(".10.gz", ".2.gz", ".1", ""), ("-20240101.gz", "-20240102", "")])
def test_rotated_logs_are_read_oldest_first(tmp_path, suffixes):
    for age, suffix in enumerate(suffixes):
        (tmp_path / f"conn.log{suffix}").write_bytes(conn(f"Cabcd{age}"))
    assert read(tmp_path).column("sensor_id") == [f"Cabcd{age}" for age in range(len(suffixes))]


def test_a_broken_link_is_reported(logs):
    (logs / "current").symlink_to("../gone")
    result = read(logs)
    assert len(result.rows) == 1
    assert "current: passed over, as it is a broken link" in result.notes[-1]


def test_an_unreadable_subfolder_is_an_error(logs, monkeypatch):
    # Permissions do not bind root, who may be running the tests.
    def refuse(list_folder):
        def listed(path):
            if Path(path).name == "2024-01-01":
                raise PermissionError(13, "Permission denied", str(path))
            return list_folder(path)

        return listed

    (logs / "conn.log").write_bytes(conn("Ctop01"))
    monkeypatch.setattr(os, "listdir", refuse(os.listdir))
    monkeypatch.setattr(os, "scandir", refuse(os.scandir))
    with pytest.raises(StreamidsError, match=r"cannot read .*2024-01-01: Permission denied"):
        read(logs)


def test_zeeks_summaries_for_people_get_no_notice(logs):
    (logs / "2024-01-01/conn-summary.00:00:00-01:00:00.log").write_text(
        ">== Total === 2024-01-01\n   - Connections 1\n"
    )
    assert len(read(logs).notes) == 1


@pytest.mark.parametrize("blank", [b"\n", b" \r\n"])
@pytest.mark.parametrize(
    "content", [conn("Cabcde") + b"{\n", b"src_ip,dst_ip,dst_port\n10.0.0.1,10.0.0.2,80\nx\n"]
)
def test_records_after_megabytes_of_blank_lines_are_read(blank, content):
    lines = 5_000_000 // len(blank)
    result = read_bytes(blank * lines + content)
    assert len(result.rows) == 1
    assert [line for line, _ in result.rejects] == [lines + content.count(b"\n")]


@pytest.mark.parametrize("content", ["[\nNo matching flows\n]\n", "[\nNo matched flows\n\n]", "[]"])
def test_an_empty_nfdump_array_has_no_flows_and_no_fault(content):
    result = read_bytes(content)
    assert (result.rows, result.rejects) == ([], [])


def test_other_logs_in_a_merged_file_are_skipped():
    others = [
        {"@stream": "known_services", "ts": 1.0, "host": "10.0.0.1", "port_proto": "tcp"},
        {"@stream": "loaded_scripts", "name": "init-bare.zeek"},
        {"@stream": "x509", "ts": 1.0, "id": "F1", "certificate_version": 3},
    ]
    result = parse([*others, {"@stream": "conn"} | zeek.SENSOR.example])
    assert (len(result.rows), result.skipped, result.rejects) == (1, 3, [])


def test_suricatas_events_without_ip_addresses_are_skipped():
    event = {"timestamp": "2024-01-01T00:00:00+0000"}
    arp = event | {"event_type": "arp", "arp": {"opcode": "reply", "src_ip": "10.0.0.1"}}
    anomaly = event | {"event_type": "anomaly", "pcap_cnt": 4, "anomaly": {"type": "decode"}}
    result = parse([arp, anomaly])
    assert (result.skipped, result.rejects) == (2, [])


def test_suricatas_icmp_type_and_code_stand_for_ports():
    flow = {key: value for key, value in suricata.SENSOR.example.items() if "port" not in key}
    (row,) = parse([flow | {"proto": "ICMP", "icmp_type": 3, "icmp_code": 1}]).rows
    assert (row["src_port"], row["dst_port"]) == (3, 1)
