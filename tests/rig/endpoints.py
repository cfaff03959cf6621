"""A webhook and a mail server on loopback, to be notified."""

import email
import email.policy
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.rig.processes import free_port

SECRET = "s3cr3t-t0ken"


class Webhook:
    """It answers with `status`, and only while `answering` is set."""

    def __init__(self):
        self.received, self.asked, self.status, self.answering = [], 0, 200, threading.Event()
        self.answering.set()
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body, status = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), hook.status
                hook.asked += 1
                if status == 200:
                    hook.received.append(body)
                hook.answering.wait(60)
                self.send_response(status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # A daemon that was killed hangs up.
        self.url = f"json://user:{SECRET}@127.0.0.1:{self._server.server_port}/{SECRET}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    def titles(self):
        return [body["title"] for body in self.received]


class MailServer:
    """It refuses the address that is `unknown`."""

    def __init__(self):
        self.received, self.unknown, port = [], "nobody@example.test", free_port()
        self.url = f"mailto://127.0.0.1:{port}?format=html&from=watch@example.test&to={SECRET}@example.test"
        self._controller = Controller(self, hostname="127.0.0.1", port=port)

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    async def handle_DATA(self, server, session, envelope):
        self.received.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address == self.unknown:
            return "550 5.1.1 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"
