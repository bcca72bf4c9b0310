"""Finding attacks as a new user would: `streamids scan FOLDER`, with no baseline, labels or settings.

An attack is found if an alert of medium severity or above is led by its host, names its peer and is of a
fitting kind. Any other alert of medium severity or above is false. Parts:

captures  the captures in hunting/, and the attack-free days in captures/
harder    the real attacks slowed, named, disguised, spliced, and as one-way flows alone
week      a synthetic week of 2,000 hosts, with intruders from its first day
"""

import argparse
import tempfile
from pathlib import Path

import orjson
from click.testing import CliRunner

from benchmarks import hunting_forms as forms
from benchmarks.streams import DATA
from streamids.cli.main import main
from streamids.profiles.tables import DAY

REAL = ("fiesta", "taidoor", "merlin", "zetaswitch", "proxy")
QUIET_DAYS = ("ctu-sme-11/2023-02-20.conn.log.labeled.xz", "dapt2020/enp0s3-monday-pvt.pcap_Flow.csv.xz")
FITTING = {
    "command and control": {"beacon", "dns_tunnel"},
    "beacon": {"beacon"},
    "calls": {"beacon"},
    "tunnel": {"dns_tunnel"},
    "generated": {"generated_domains"},
    "lateral": {"lateral_movement"},
    "remote desktop": {"lateral_movement"},
    "upload": {"upload"},
    "exfiltration": {"upload"},
    "scan": {"scan"},
    "guessing": {"password_guessing"},
    "long connection": {"long_connection"},
}


def scan(path):
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "alerts.jsonl")
        done = CliRunner().invoke(
            main, ["scan", str(path), "--json", "--alerts", str(output)], catch_exceptions=False
        )
        assert done.exit_code == 0, done.output
        return serious(map(orjson.loads, output.read_bytes().splitlines() if output.exists() else []))


def serious(alerts):
    """Those of medium severity or above, the riskiest first."""
    return sorted((each for each in alerts if each["severity"] != "low"), key=lambda each: -each["risk"])


def planted(intrusions):
    return [{"what": each.kind, "host": each.host, "peer": each.peer} for each in intrusions]


def shows(alert, attack):
    kinds = set().union(*(kinds for words, kinds in FITTING.items() if words in attack["what"].lower()))
    peers = {entry["value"] for name in ("destinations", "names") for entry in alert[name]["top"]}
    hosts = [entry["value"] for entry in alert["sources"]["top"][:1]]
    return alert["kind"] in kinds and attack["host"] in (None, *hosts) and attack["peer"] in (None, *peers)


def judge(name, alerts, attacks, show):
    """Print a row, and return the number of false alerts."""
    counted = [attack for attack in attacks if not attack.get("faint")]
    ranks = [
        next((place for place, each in enumerate(alerts, 1) if shows(each, one)), None) for one in counted
    ]
    false = [alert for alert in alerts if not any(shows(alert, attack) for attack in attacks)]
    missed = [attack["what"] for attack, rank in zip(counted, ranks, strict=True) if not rank]
    found = f"{len(counted) - len(missed)} of {len(counted)}"
    print(
        f"| {name} | {found} | {min(filter(None, ranks), default='')} | {len(false)} | {'; '.join(missed)} |",
        flush=True,
    )
    for alert in alerts if show else ():
        print(
            f"      {'false' if alert in false else 'true ':5} {alert['risk']} {alert['kind']}: "
            f"{alert['summary']}"
        )
    return len(false)


def truth():
    return orjson.loads((DATA / "hunting/truth.json").read_bytes())


def captures(show):
    false = {name: judge(name, scan(DATA / "hunting" / name), each, show) for name, each in truth().items()}
    false |= {name: judge(name, scan(DATA / "captures" / name), [], show) for name in QUIET_DAYS}
    real = [count for name, count in false.items() if "synthetic" not in name]
    print(f"| all {len(real)} real captures | | | {sum(real)} | |")


def harder_forms(name, capture, others):
    has_names, over_dns, via_proxy = bool(capture.logs["dns"]), name == "zetaswitch", name == "proxy"
    for minutes in (5, 15, 30):
        yield f"slowed to {minutes} min" + " without names" * (not has_names), forms.slowed(capture, minutes)
    if not (over_dns or via_proxy):
        yield "named", forms.named(capture)
        yield "named, slowed to 15 min", forms.named(forms.slowed(capture, 15))
        yield "disguised", forms.disguised(capture)
    for other, (background, host) in others.items():
        yield f"spliced into {other}", forms.spliced(capture, background, host)
    if not via_proxy:
        yield "flows alone", forms.flows_alone(capture)
        for minutes in (5, 15):
            yield f"flows alone, slowed to {minutes} min", forms.flows_alone(forms.slowed(capture, minutes))


def harder(show):
    attacks, folder = truth(), DATA / "hunting"
    hosts = {"m57": "192.168.1.103", "office-synthetic": "10.20.10.41"}
    others = {name: (forms.Capture.read(folder / name), host) for name, host in hosts.items()}
    for name in REAL:
        [attack] = attacks[name]
        capture = forms.Capture.read(folder / name, attack["host"], attack["peer"])
        for form, changed in harder_forms(name, capture, others):
            theirs = [each | {"faint": True} for each in attacks.get(form.removeprefix("spliced into "), [])]
            with tempfile.TemporaryDirectory() as scratch:
                changed.write(Path(scratch))
                judge(f"{name}, {form}", scan(scratch), [attack | {"host": changed.host}, *theirs], show)


def week(show):
    from streamids.synthetic.scenarios import compromised_office
    from streamids.synthetic.zeek import write_logs

    traffic, intrusions = compromised_office()
    attacks = planted(intrusions)
    with tempfile.TemporaryDirectory() as scratch:
        # A folder for each day, as Zeek keeps them.
        for day, piece in enumerate(traffic.pieces(DAY)):
            Path(scratch, f"day-{day}").mkdir()
            write_logs([piece], Path(scratch, f"day-{day}"), labelled=False)
        del traffic
        alerts = scan(scratch)
    judge("synthetic week", alerts, attacks, show)
    false = [alert for alert in alerts if not any(shows(alert, attack) for attack in attacks)]
    start = min(alert["first_time"] for alert in alerts) // DAY
    raised = [sum(each["first_time"] // DAY == start + day for each in false) for day in range(7)]
    active = [
        sum(each["first_time"] // DAY <= start + day <= each["last_time"] // DAY for each in false)
        for day in range(7)
    ]
    print(f"\nFalse alerts by the day on which they began: {raised}. By each day that they span: {active}.")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (captures, harder, week)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--show", action="store_true", help="print the alerts too")
    arguments = parser.parse_args()
    print("| capture | found | best rank | false | missed |\n|---|---|---|---|---|")
    for part in arguments.parts:
        parts[part](arguments.show)
