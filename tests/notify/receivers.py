"""Local servers that stand where a user's would, and alerts to send to them."""

import email
import email.policy
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from streamids.alerts.assessment import SEVERITIES
from tests.alerts.traffic import Deployment, finding
from tests.programs import free_port

SECRET = "s3cr3t-t0ken"
(_ALERT,) = Deployment().tell(finding()).final()


def alert(name, severity="high", **fields):
    own = {
        "id": f"alert-{name}",
        "severity": severity,
        "risk": SEVERITIES[severity],
        "title": f"About {name}",
    }
    return _ALERT | own | fields


class Web:
    """Down until `start`. `answer` gives the status for a document, and may block."""

    def __init__(self, answer=lambda _: 200, tls=None):
        self.answer, self._tls, self.port = answer, tls, free_port()
        self.url = f"http{'s' * bool(tls)}://user:{SECRET}@127.0.0.1:{self.port}/{SECRET}?key={SECRET},x"
        self.asked, self.taken, self._server = [], [], None

    def start(self):
        web = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                document = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                web.asked.append((self.path, self.headers))
                if (status := web.answer(document)) == 200:
                    web.taken.append(document)
                self.send_response(status, SECRET)
                self.send_header("Location", "/elsewhere")
                self.end_headers()

            def do_GET(self):
                self.send_response(200)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def told(self):
        """Each alert's name and severity, whether it came alone or in a digest."""
        alerts = [each for document in self.taken for each in document.get("alerts", [document])]
        return [(each["id"].removeprefix("alert-"), each["severity"]) for each in alerts if "id" in each]

    def close(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()


class Mail:
    """Down until `start`, and then puts off its first message. One of its two mailboxes is closed."""

    def __init__(self):
        self._server = Controller(self, hostname="127.0.0.1", port=free_port(), ready_timeout=60)
        self.url = f"mailto://127.0.0.1:{self._server.port}?from=ids@site.test&to=a@site.test,gone@site.test"
        self.url += f"&name={SECRET}"
        self.attempts, self.taken = 0, []
        self.start = self._server.start

    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
        if envelope.rcpt_tos == ["gone@site.test"]:
            return "550 No such user"
        self.attempts += 1
        if self.attempts == 1:
            return "451 Try again later"
        self.taken.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def close(self):
        self._server.stop(no_assert=True)


class Syslog:
    def __init__(self, port=0):
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", port))
        self._socket.settimeout(90)
        self.port = self._socket.getsockname()[1]
        self.url = f"rsyslog://127.0.0.1:{self.port}"

    def next(self):
        return self._socket.recv(65536).decode()

    def close(self):
        self._socket.close()
