"""Logins, TLS and WebSocket, on Mosquitto."""

import socket
import ssl
import subprocess

import pytest
import trustme

from priorwatch.config.mqtt import TlsSettings
from tests.rig.brokers import Mosquitto
from tests.rig.clients import Client
from tests.rig.daemons import PRIORWATCH, Daemon
from tests.rig.processes import free_port

pytestmark = pytest.mark.usefixtures("needs_mosquitto")
SECRET = "s3cret-horse"
MONITORS = {"m": {"topic": "s/+"}}


@pytest.fixture
def guarded(tmp_path, running):
    """Starts a broker with an open port for the test's client, and another with these settings. Gives both."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    for name in ("127.0.0.1", "daemon"):
        issued = authority.issue_cert(name)
        issued.cert_chain_pems[0].write_to_path(tmp_path / f"{name}.pem")
        issued.private_key_pem.write_to_path(tmp_path / f"{name}.key")
    subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "passwords", "watcher", SECRET], check=True)

    def start(settings, tls=False):
        port = free_port()
        if tls:
            settings += (
                f"\ncafile {tmp_path}/ca.pem\ncertfile {tmp_path}/127.0.0.1.pem\nkeyfile {tmp_path}/127.0.0.1.key"
            )
        both = f"allow_anonymous true\nlistener {port} 127.0.0.1\nsocket_domain ipv4\n{settings}"
        return running(Client(running(Mosquitto(tmp_path, both, "per_listener_settings true")).port)), port

    return start


def assert_works(daemon, client):
    daemon.ready()
    client.publish("s/a", "1")
    assert client.expect("decision")[0]["value"] == 1


def assert_keeps_the_secret(daemon):
    checked = subprocess.run([*PRIORWATCH, "check", daemon.config], capture_output=True, text=True, check=True)
    pages = [daemon.get(path)[1] for path in ("/", "/healthz", "/metrics")]
    stored = [path.read_bytes().decode("latin-1") for path in daemon.state.parent.glob("priorwatch.db*")]
    assert SECRET not in "".join([daemon.log(), checked.stdout, checked.stderr, *pages, *stored])


@pytest.mark.parametrize("form", ["password", "password_file", "url"])
def test_a_password(tmp_path, guarded, running, form):
    client, port = guarded(f"password_file {tmp_path}/passwords")
    (tmp_path / "secret").write_text(SECRET + "\n")
    login = {"username": "watcher", form: SECRET if form == "password" else "secret"}
    if form == "url":
        login = {"url": f"mqtt://watcher:{SECRET}@127.0.0.1:{port}"}
    daemon = running(Daemon(tmp_path, f"mqtt://127.0.0.1:{port}", MONITORS, login))
    assert_works(daemon, client)
    assert_keeps_the_secret(daemon)


@pytest.mark.parametrize("protocol", ["auto", "3.1.1"])
def test_a_refused_login_is_named(tmp_path, guarded, running, protocol):
    _, port = guarded(f"password_file {tmp_path}/passwords")
    login = {"username": "stranger", "password": SECRET, "protocol": protocol}
    daemon = running(Daemon(tmp_path, f"mqtt://127.0.0.1:{port}", MONITORS, login))
    daemon.wait_for_log("the broker refused the login")
    assert_keeps_the_secret(daemon)


@pytest.mark.parametrize("scheme", ["mqtts", "ws", "wss"])
def test_transports(tmp_path, guarded, running, scheme):
    secure, websocket = scheme != "ws", scheme != "mqtts"
    settings = "allow_anonymous true\n" + ("protocol websockets" if websocket else "require_certificate true")
    client, port = guarded(settings, tls=secure)
    tls = {"tls": {"ca": "ca.pem", "cert": "daemon.pem", "key": "daemon.key"}} if secure else {}
    assert_works(running(Daemon(tmp_path, f"{scheme}://127.0.0.1:{port}", MONITORS, tls)), client)


@pytest.mark.parametrize(("host", "tls"), [("127.0.0.1", {}), ("localhost", {"tls": {"ca": "ca.pem"}})])
def test_a_strange_authority_or_name_is_refused(tmp_path, guarded, running, host, tls):
    _, port = guarded("allow_anonymous true", tls=True)
    daemon = running(Daemon(tmp_path, f"mqtts://{host}:{port}", MONITORS, tls))
    daemon.wait_for_log("certificate verify failed")
    assert "connected to" not in daemon.log()


def test_a_home_made_authority_is_trusted_though_python_is_strict(tmp_path, monkeypatch):
    def strict(**options):  # As from Python 3.13 on.
        context = default(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    default = ssl.create_default_context
    monkeypatch.setattr(ssl, "create_default_context", strict)
    for command in (  # It gives the authority no key usage, and the broker's certificate no extension at all.
        "req -new -x509 -nodes -newkey rsa:2048 -subj /CN=home -keyout ca.key -out ca.pem",
        "req -new -nodes -newkey rsa:2048 -subj /CN=localhost -keyout broker.key -out broker.csr",
        "x509 -req -in broker.csr -CA ca.pem -CAkey ca.key -CAcreateserial -out broker.pem",
    ):
        subprocess.run(["openssl", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    settings = f"allow_anonymous true\ncertfile {tmp_path}/broker.pem\nkeyfile {tmp_path}/broker.key"

    def shake_hands(tls, name):
        with socket.create_connection(("127.0.0.1", broker.port)) as plain:
            tls.context().wrap_socket(plain, server_hostname=name).close()

    with Mosquitto(tmp_path, settings) as broker:
        shake_hands(TlsSettings(ca=tmp_path / "ca.pem"), "localhost")
        for tls, name in ((TlsSettings(ca=tmp_path / "ca.pem"), "other"), (TlsSettings(), "localhost")):
            with pytest.raises(ssl.SSLCertVerificationError):
                shake_hands(tls, name)


def test_a_refused_publication_is_named_and_leaves_the_outbox(tmp_path, guarded, running):
    (tmp_path / "acl").write_text("topic read #\ntopic write priorwatch/status\ntopic write priorwatch/alarm/#\n")
    client, port = guarded(f"allow_anonymous true\nacl_file {tmp_path}/acl")
    daemon = running(Daemon(tmp_path, f"mqtt://127.0.0.1:{port}", MONITORS)).ready()
    client.publish("s/a", "1")
    client.expect("alarm")
    assert daemon.stop() == 0
    assert "refused our message on priorwatch/decision/m/a" in daemon.log()
    assert daemon.start().ready().stop() == 0
    assert "refused our" not in daemon.log()
