"""A webhook and a mail server on loopback, to be notified."""

import email
import email.policy
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.rig.processes import free_port

SECRET = "s3cr3t-t0ken"


class PostServer:
    """An HTTP server that gives each POST to `reply`, which returns the status and the body of the answer."""

    def __init__(self):
        reply = self.reply

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                text = self.rfile.read(int(self.headers["Content-Length"])).decode()
                status, body = reply(self.path, dict(self.headers), text)
                self.send_response(status)
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # A daemon that was killed hangs up.
        self.port = self._server.server_port

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def reply(self, path, headers, text):
        raise NotImplementedError


class Webhook(PostServer):
    """It answers with `status`, and only while `answering` is set."""

    def __init__(self):
        super().__init__()
        self.received, self.asked, self.status, self.answering = [], 0, 200, threading.Event()
        self.answering.set()
        self.url = f"json://user:{SECRET}@127.0.0.1:{self.port}/{SECRET}"

    def __exit__(self, *_):
        self.answering.set()
        super().__exit__()

    def reply(self, path, headers, text):
        body, status = json.loads(text), self.status
        self.asked += 1
        if status == 200:
            self.received.append(body)
        self.answering.wait(60)
        return status, ""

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
