"""Real captures as Zeek JSON records, and ways to make their attacks harder to find."""

import lzma
from dataclasses import dataclass, replace

import orjson

DOMAIN = "cdn.lantern-ferry.net"
POPULAR = "www.microsoft.com"
_LOGS = ("dns", "http", "ssl", "conn")


@dataclass(frozen=True)
class Capture:
    logs: dict
    host: str | None = None
    peer: str | None = None

    @classmethod
    def read(cls, folder, host=None, peer=None):
        logs = {log: [] for log in _LOGS}
        for path in sorted(folder.iterdir()):
            logs[path.name.partition(".")[0]] += _records(lzma.decompress(path.read_bytes()).splitlines())
        return cls(logs, host, peer)

    def write(self, folder):
        for log, records in self.logs.items():
            if records:
                (folder / f"{log}.log").write_bytes(b"\n".join(map(orjson.dumps, records)))

    @property
    def calls(self):
        """The attacker's connections, in order."""
        uids = {each["uid"] for each in self.logs["http"] if each.get("host", "").endswith(self.peer)}
        own = (each for each in self.logs["conn"] if each["id.orig_h"] == self.host)
        return sorted(
            (each for each in own if each["id.resp_h"] == self.peer or each["uid"] in uids), key=_time
        )

    def without(self, calls):
        uids = {call["uid"] for call in calls}
        logs = {
            log: [each for each in records if each["uid"] not in uids] for log, records in self.logs.items()
        }
        return replace(self, logs=logs)

    def plus(self, **added):
        logs = {log: sorted(records + added.get(log, []), key=_time) for log, records in self.logs.items()}
        return replace(self, logs=logs)


def slowed(capture, minutes):
    """The first call of each period stays."""
    firsts = {call["ts"] // (60 * minutes): call["uid"] for call in reversed(capture.calls)}
    kept = set(firsts.values())
    return capture.without([call for call in capture.calls if call["uid"] not in kept])


def named(capture):
    """An obscure domain, looked up once an hour."""
    answer = {
        "query": DOMAIN,
        "rcode": 0,
        "rcode_name": "NOERROR",
        "qtype_name": "A",
        "answers": [capture.peer],
    }
    resolver = {"id.resp_h": "192.168.0.53", "id.resp_p": 53, "proto": "udp"}
    hourly = {call["ts"] // 3600: call for call in reversed(capture.calls)}.values()
    lookups = [_socket(call) | resolver | answer | {"ts": call["ts"] - 0.1} for call in hourly]
    return _claiming(capture, DOMAIN).plus(dns=lookups)


def disguised(capture):
    return _claiming(capture, POPULAR)


def spliced(capture, other, host):
    """Its calls and their names, made by a host of another capture, at that one's time."""
    calls = capture.calls
    uids, shift = {call["uid"] for call in calls}, min(map(_time, other.logs["conn"])) - calls[0]["ts"]
    moved = {
        log: [each | {"ts": each["ts"] + shift, "id.orig_h": host} for each in records if each["uid"] in uids]
        for log, records in capture.logs.items()
    }
    return replace(other.plus(**moved), host=host, peer=capture.peer)


def flows_alone(capture):
    """Each direction in a record of its own, as goflow2 writes NetFlow."""
    records = []
    for flow in capture.logs["conn"]:
        start, history = flow["ts"], flow.get("history", "")
        for source, target, letters in (("orig", "resp", str.isupper), ("resp", "orig", str.islower)):
            if flow.get(f"{source}_pkts"):
                seen = set("".join(filter(letters, history)).lower())
                records.append(
                    {
                        "type": "NETFLOW_V9",
                        "sampler_address": "192.0.2.1",
                        "time_flow_start_ns": int(start * 1e9),
                        "time_flow_end_ns": int((start + flow.get("duration", 0)) * 1e9),
                        "src_addr": flow[f"id.{source}_h"],
                        "src_port": flow[f"id.{source}_p"],
                        "dst_addr": flow[f"id.{target}_h"],
                        "dst_port": flow[f"id.{target}_p"],
                        "proto": flow["proto"].upper(),
                        "bytes": flow[f"{source}_ip_bytes"],
                        "packets": flow[f"{source}_pkts"],
                        "tcp_flags": _flags(seen) if flow["proto"] == "tcp" else 0,
                    }
                )
    return replace(capture, logs={"netflow": records})


def _flags(letters):
    return sum(
        bit for bit, shown_by in ((1, "f"), (2, "sh"), (4, "r"), (16, "hadf")) if letters & set(shown_by)
    )


def _claiming(capture, name):
    calls = capture.calls
    log, field = ("ssl", "server_name") if calls[0]["id.resp_p"] == 443 else ("http", "host")
    claims = [
        _socket(call) | {field: name, "trans_depth" if log == "http" else "established": 1} for call in calls
    ]
    return capture.without(calls).plus(conn=calls, **{log: claims})


def _socket(call):
    return {name: value for name, value in call.items() if name in ("ts", "uid") or name.startswith("id.")}


def _time(record):
    return record["ts"]


def _records(lines):
    if lines[0].startswith(b"{"):
        return [orjson.loads(line) for line in lines]
    header = {line.split()[0]: line.decode().split("\t")[1:] for line in lines if line.startswith(b"#")}
    columns = list(zip(header[b"#fields"], header[b"#types"], strict=False))
    rows = (line.decode().split("\t") for line in lines if not line.startswith(b"#"))
    return [
        {
            name: _value(cell, kind)
            for (name, kind), cell in zip(columns, row, strict=False)
            if cell not in ("-", "(empty)")
        }
        for row in rows
    ]


def _value(cell, kind):
    if kind.startswith(("vector", "set")):
        return [_value(each, kind.partition("[")[2][:-1]) for each in cell.split(",")]
    return {"time": float, "interval": float, "count": int, "port": int, "bool": "T".__eq__}.get(kind, str)(
        cell
    )
