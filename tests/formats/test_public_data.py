"""Public files read with no flag, against values worked out from each file with the standard library."""

import csv
import gzip
import json
import lzma
import re
from collections import Counter
from datetime import UTC, datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from streamids.formats.files import read_files, read_messages
from streamids.formats.messages import MessageParser
from streamids.formats.settings import FormatSettings
from tests.formats.reading import read

NAMES = (
    "time",
    "src_ip",
    "src_port",
    "dst_ip",
    "dst_port",
    "protocol",
    "duration",
    "src_bytes",
    "dst_bytes",
    "src_packets",
    "dst_packets",
)
PROTOCOLS = {"0": "hopopt", "1": "icmp", "6": "tcp", "17": "udp"}

# Flows, skips, and the benign and attack labels that the publishers count.
FILES = {
    "benchmarks/kdd99/kddcup.data_10_percent.gz": (494_021, 0, 97_278, 396_743),
    "benchmarks/nsl-kdd/KDDTest+.arff.xz": (22_544, 0, 9711, 12_833),
    "benchmarks/nsl-kdd/KDDTest+.txt.xz": (22_544, 0, 9711, 12_833),
    "benchmarks/nsl-kdd/KDDTrain+.txt.xz": (125_973, 0, 67_343, 58_630),
    "benchmarks/unsw-nb15/UNSW_NB15_testing-set.csv.xz": (82_332, 0, 37_000, 45_332),
    "captures/ctu-normal/CTU-Normal-40-day1.conn.log.labeled.xz": (5663, 0, 1402, 4201),
    "captures/ctu-normal/CTU-Normal-42-day1.conn.log.labeled.xz": (10_349, 0, 5031, 5260),
    "captures/ctu-normal/CTU-Normal-42-day2.conn.log.labeled.xz": (5347, 0, 1937, 3373),
    "captures/ctu-sme-11/2023-02-20.conn.log.labeled.xz": (7124, 0, 6796, 0),
    "captures/ctu-sme-11/win7-2023-02-22-head.conn.log.labeled.xz": (766, 0, 44, 719),
    "captures/dapt2020/enp0s3-monday-pvt.pcap_Flow.csv.xz": (3404, 0, 3404, 0),
    "captures/iot23/CTU-IoT-Malware-Capture-34-1.conn.log.labeled.xz": (23_145, 0, 1923, 21_222),
    "captures/iot23/CTU-IoT-Malware-Capture-42-1.conn.log.labeled.csv.xz": (4426, 0, 4420, 6),
    "captures/luflow/2020.12.17.csv.xz": (45_000, 0, 45_000, 0),
    "captures/luflow/2020.12.21.csv.xz": (59_340, 0, 47_744, 10_740),
    "formats/argus.binetflow": (500, 0, 0, 0),
    "formats/argus_ctu13_columns.binetflow": (392, 2, 0, 0),
    "formats/aws_vpc_v2_default.log": (5, 2, 0, 0),
    "formats/aws_vpc_v3_custom.log": (8, 0, 0, 0),
    "formats/aws_vpc_v5_custom.log": (2, 0, 0, 0),
    "formats/cicflowmeter_long_names.csv": (324, 0, 0, 0),
    "formats/cicids2017_ml_sample.csv": (306, 0, 306, 0),
    "formats/filebeat_netflow_ecs.jsonl": (1, 0, 0, 0),
    "formats/goflow2_v1_ipfix.jsonl": (50, 0, 0, 0),
    "formats/goflow2_v2_default.jsonl": (1, 0, 0, 0),
    "formats/goflow2_v2_reduced.jsonl": (12, 0, 0, 0),
    "formats/nfdump_1.7.1.csv": (300, 3, 0, 0),
    "formats/nfdump_1.7.1.json": (100, 0, 0, 0),
    "formats/packetbeat_flow_ecs.jsonl": (0, 1, 0, 0),
    "formats/suricata_eve.jsonl": (600, 124, 0, 0),
    "formats/suricata_netflow_aws_firewall.jsonl": (1, 0, 0, 0),
    "formats/unsw_nb15_raw49_sample.csv": (300, 0, 300, 0),
    "formats/zeek_conn.tsv.log": (360, 0, 0, 0),
    "formats/zeek_conn_epoch.jsonl": (50, 0, 0, 0),
    "formats/zeek_kafka_tagged.jsonl": (3, 7, 0, 0),
    "formats/zeek_kafka_tagged_iso.jsonl": (1, 0, 0, 0),
    "formats/zeek_streaming_iso.jsonl": (1, 2, 0, 0),
}


def frame_of(batches):
    frames = [found.frame.drop("index") for parsed in batches for found in parsed.records]
    return pl.concat(frames) if frames else pl.DataFrame({"label": []})


@pytest.mark.parametrize("name", FILES)
def test_counts_and_replay(data, name):
    batches = list(read_files([data / name], FormatSettings()))
    frame = frame_of(batches)
    labels = Counter(frame["label"].to_list())
    assert [reject for parsed in batches for reject in parsed.rejects] == []
    assert (frame.height, sum(parsed.skipped for parsed in batches), labels[0], labels[1]) == FILES[name]

    parser = MessageParser(FormatSettings(format="table" if "luflow" in name else None))
    replayed = frame_of(
        parser.parse(batch.values) for batch in read_messages([data / name], FormatSettings())
    )
    assert_frame_equal(replayed, frame, check_exact=True)


def text_of(path):
    with {".xz": lzma.open, ".gz": gzip.open}.get(path.suffix, open)(
        path, "rt", encoding="utf-8-sig"
    ) as file:
        return file.read(1_000_000).rpartition("\n")[0] if path.stat().st_size > 1e6 else file.read()


def records_of(path):
    text = text_of(path)
    if text[0] in "[{":
        return json.loads(text) if text[0] == "[" else list(map(json.loads, text.splitlines()))
    lines = [
        line.removeprefix("#fields\t") for line in text.splitlines() if not re.match("#(?!fields)", line)
    ]
    if path.name.startswith("aws"):
        default = "version account interface srcaddr dstaddr srcport dstport protocol packets bytes start end"
        lines = ["\t".join(line.split()) for line in [default] * lines[0].startswith("2") + lines]
    return list(csv.DictReader(lines, delimiter=max("\t,|", key=lines[0].count)))


def epoch(text, form=None):
    time = datetime.strptime(text, form) if form else datetime.fromisoformat(text)
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def number(cell):
    return None if cell in (None, "", "-") else int(cell, 16) if str(cell).startswith("0x") else float(cell)


def pick(row, names):
    return [row.get(name) for name in names.split(",")]


def zeek(row):
    row = row.get("conn", row)
    if "conn_state" in row:
        time = epoch(row["ts"]) if "T" in str(row["ts"]) else row["ts"]
        return time, *pick(
            row,
            "id.orig_h,id.orig_p,id.resp_h,id.resp_p,proto,duration,"
            "orig_ip_bytes,resp_ip_bytes,orig_pkts,resp_pkts",
        )
    return None


def argus_ends(source, port, destination, other_port, protocol):
    """ICMP's source port holds its code and its type."""
    if protocol == "icmp":
        other_port, port = divmod(int(number(port)), 256)
    return source, port, destination, other_port, protocol


def argus(row):
    if row["Proto"] == "arp":
        return None
    replies = int(row["TotPkts"]) - int(row["SrcPkts"]) if "SrcPkts" in row else None
    ends = *argus_ends(*pick(row, "SrcAddr,Sport,DstAddr,Dport,Proto")), *pick(row, "Dur,SrcBytes")
    time = epoch(row["StartTime"].replace("/", "-"))
    return time, *ends, int(row["TotBytes"]) - int(row["SrcBytes"]), row.get("SrcPkts"), replies


def aws(row):
    if row["srcaddr"] == "-":
        return None
    ports = ("", "") if row["protocol"] == "1" else ("srcport", "dstport")
    ends = pick(row, "start,srcaddr,{},dstaddr,{},protocol".format(*ports))
    return *ends, int(row["end"]) - int(row["start"]), row["bytes"], None, row["packets"], None


def cicflowmeter(row):
    _, *ends, time, duration, sent, received, sent_bytes, received_bytes = list(row.values())[:12]
    form = "%d/%m/%Y %I:%M:%S %p" if time.endswith("M") else "%d/%m/%Y %H:%M:%S"
    seconds = int(duration) / 1e6 if int(duration) >= 0 else None
    return epoch(time, form), *ends, seconds, sent_bytes, received_bytes, sent, received


def suricata(row):
    row = row.get("event", row)
    if row["event_type"] not in ("flow", "netflow"):
        return None
    counts = row[row["event_type"]]
    start, end = epoch(counts["start"]), epoch(counts["end"])
    names = (
        "bytes,,pkts," if "pkts" in counts else "bytes_toserver,bytes_toclient,pkts_toserver,pkts_toclient"
    )
    return start, *pick(row, "src_ip,src_port,dest_ip,dest_port,proto"), end - start, *pick(counts, names)


def goflow1(row):
    return (*pick(row, "TimeReceived,SrcAddr,SrcPort,DstAddr,DstPort,Proto,,Bytes,,Packets,"),)


def goflow2(row):
    size, packets = (
        row[name] * row["sampling_rate"] if row.get(name) else None for name in ("bytes", "packets")
    )
    ends = pick(row, "src_addr,src_port,dst_addr,dst_port,proto")
    return (
        row["time_flow_start_ns"] / 1e9,
        *ends,
        0 if "time_flow_end_ns" in row else None,
        size,
        None,
        packets,
        None,
    )


def nfdump(row):
    if "first" in row:
        start, ends = epoch(row["first"]), pick(row, "src4_addr,src_port,dst4_addr,dst_port,proto")
        return start, *ends, epoch(row["last"]) - start, *pick(row, "in_bytes,,in_packets,")
    return (epoch(row["ts"]), *pick(row, "sa,sp,da,dp,pr,td,ibyt,,ipkt,")) if row["pr"] else None


def ecs(row):
    ends = [row[side][part] for side in ("source", "destination") for part in ("ip", "port")]
    network, event = row["network"], row["event"]
    return (
        epoch(event["start"]),
        *ends,
        network["transport"],
        event["duration"] / 1e9,
        *pick(network, "bytes,,packets,"),
    )


def unsw(row):
    ends = argus_ends(*pick(row, "srcip,sport,dstip,dsport,proto"))
    return row["Stime"], *ends, *pick(row, "dur,sbytes,dbytes,Spkts,Dpkts")


ORACLES = {
    "zeek_": zeek, "conn.log": zeek, "argus": argus, "aws_vpc": aws, "cicflowmeter": cicflowmeter,
    "dapt": cicflowmeter, "suricata": suricata, "goflow2_v1": goflow1, "goflow2_v2": goflow2,
    "nfdump": nfdump,
    "filebeat": ecs, "raw49": unsw,
}  # fmt: skip


@pytest.mark.parametrize(
    ("name", "oracle"), [(n, oracle) for n in FILES for key, oracle in ORACLES.items() if key in n]
)
def test_every_flows_values(data, name, oracle):
    expected = [values for row in records_of(data / name) if (values := oracle(row))]
    frame = frame_of(read_files([data / name], FormatSettings()))
    for column, cells in zip(NAMES, zip(*expected, strict=True), strict=True):
        if column == "protocol":
            names = [PROTOCOLS.get(str(cell), str(cell).lower()) for cell in cells]
            assert frame[column].to_list() == ["icmp" if "icmp" in name else name for name in names]
        elif column.endswith("_ip"):
            assert frame[column].to_list() == [cell or None for cell in cells]
        else:
            wanted = pl.Series(list(map(number, cells)), dtype=pl.Float64)
            assert frame[column].is_null().to_list() == wanted.is_null().to_list(), column
            assert ((frame[column] - wanted).abs() < 1e-6).all(), column


@pytest.mark.parametrize(
    ("name", "unused"),
    [
        ("benchmarks/unsw-nb15/UNSW_NB15_testing-set.csv.xz", {"id", "attack_cat", "label"}),
        ("captures/luflow/2020.12.21.csv.xz", {"src_ip", "dest_ip", "time_start", "time_end", "label"}),
    ],
)
def test_features_of_tables(data, name, unused):
    found = next(read_files([data / name], FormatSettings())).records[0]
    records = records_of(data / name)
    features = {*found.layout.numeric, *dict(found.layout.categorical)}
    assert {feature.removeprefix("argus_") for feature in features} == records[0].keys() - unused
    for column in found.layout.numeric:
        assert found.frame[column].head(len(records)).to_list() == [number(row[column]) for row in records]


@pytest.mark.parametrize("name", ["kdd99/kddcup.data_10_percent.gz", "nsl-kdd/KDDTrain+.txt.xz"])
def test_kdd_features_are_the_41_of_its_names_file(data, name):
    names = re.findall(r"^(\w+):", (data / "benchmarks/kdd99/kddcup.names").read_text(), re.M)
    found = next(read_files([data / "benchmarks" / name], FormatSettings())).records[0]
    assert {*found.layout.numeric, *dict(found.layout.categorical)} == set(names)
    for row, cells in zip(
        found.frame.iter_rows(named=True),
        csv.reader(text_of(data / "benchmarks" / name).splitlines()),
        strict=False,
    ):
        assert [row[name] for name in names] == [float(cells[0]), *cells[1:4], *map(float, cells[4:41])]
        assert (row["attack_class"] or "normal") == cells[41].rstrip(".")


def test_cic_ids_2017_has_every_statistic_and_infinity_is_unknown(data):
    path = data / "formats/cicids2017_ml_sample.csv"
    result = read(path)
    rates = [row["Flow Bytes/s"] for row in records_of(path)]
    assert result.column("flow_bytes_s") == [
        None if rate in ("Infinity", "NaN") else float(rate) for rate in rates
    ]
    assert {name for name, value in result.rows[0].items() if value is None} == {
        "protocol",
        "attack_class",
        "sensor_id",
    }


@pytest.mark.parametrize(
    "name", ["formats/cicflowmeter_long_names.csv", "captures/dapt2020/enp0s3-monday-pvt.pcap_Flow.csv.xz"]
)
def test_other_cicflowmeter_spellings_give_every_statistic(data, name):
    row = read(data / name, format="cicflowmeter-features").rows[0]
    assert {name for name, value in row.items() if value is None} == {"attack_class", "sensor_id"}
