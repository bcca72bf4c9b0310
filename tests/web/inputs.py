"""Alerts, requests and metrics as workers publish them, and a TLS proxy."""

import http.client
import http.server
import ssl
import threading
import time
import uuid
from contextlib import contextmanager
from urllib.parse import urlsplit

import trustme

from tests.alerts.traffic import Deployment, finding


def listing(*values):
    top = [{"value": value, "flows": 1} for value in values[:10]]
    return {"count": len(values), "top": top, "others": list(values[10:])}


def sample(source, destination, port=443, offset=0):
    return {
        "id": f"flows:0:{offset}",
        "sensor_id": f"C{offset}",
        "community_id": "1:abc=",
        "time": 1.7e9,
        "src_ip": source,
        "src_port": 50_000,
        "dst_ip": destination,
        "dst_port": port,
        "protocol": "tcp",
        "src_bytes": 1200,
        "dst_bytes": 90_000,
        "score": 3.0,
        "threshold": 1.0,
    }


def alert(host="10.0.1.1", peer="203.0.113.9", kind="beacon", risk=70, site=None, **fields):
    found = finding(kind, host, peer, site, risk=risk, destinations=listing(peer))
    (published,) = Deployment().tell(found).published()
    own = {"id": f"alert-{uuid.uuid4().hex[:16]}", "updated": time.time(), "samples": [sample(host, peer)]}
    return published | own | fields


def revised(earlier, **fields):
    return earlier | {"revision": earlier["revision"] + 1, "updated": time.time()} | fields


def request(offset, source="2001:db8:aaaa:bbbb:cccc:dddd:eeee:1"):
    flow = sample(source, "2001:db8:1111:2222:3333:4444:5555:6", offset=offset)
    shown = {"id": flow["id"], "score": 1.0, "threshold": 1.0, "anomaly": False}
    return shown | {"flow": flow, "example": {"layout": "flow", "features": {}}}


def metrics(second, records, partition=0, drift=False, **fields):
    return {
        "topic": "flows",
        "partition": partition,
        "layout": "flow",
        "time": second,
        "lag": 7,
        "threshold": 1.0,
        "verdicts": records,
        "rejected": 0,
        "skipped": 0,
        "model": {"warm_up": 1, "drift": drift},
        "cumulative": {"records": records, "warming_up": 0, "anomalies": records / 10},
        "rolling": {"score_p50": 0.2, "score_p99": 0.9, "tp": 0, "fp": 0, "tn": 0, "fn": 0},
    } | fields


@contextmanager
def tls_proxy(address):
    """Serves the page under /ids/, and names the console as the host, as nginx does by default."""

    class Forward(http.server.BaseHTTPRequestHandler):
        def forward(self):
            upstream = http.client.HTTPConnection(urlsplit(address).netloc)
            headers = {name: value for name, value in self.headers.items() if name != "Host"}
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            upstream.request(self.command, self.path.removeprefix("/ids"), body, headers)
            with upstream.getresponse() as answer:
                self.send_response_only(answer.status)
                for header in answer.getheaders():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(answer.read())
            upstream.close()

        do_GET = do_POST = forward  # noqa: N815

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Forward) as proxy:
        proxy.socket = context.wrap_socket(proxy.socket, server_side=True, do_handshake_on_connect=False)
        proxy.handle_error = lambda *_: None  # the browser first refuses the certificate, and hangs up
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield f"https://127.0.0.1:{proxy.server_port}/ids/"
        finally:
            proxy.shutdown()
