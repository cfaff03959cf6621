import signal
import subprocess
import sys

import trustme

from priorwatch.config.load import load
from tests.rig.bench import Bench
from tests.rig.brokers import Mosquitto
from tests.rig.clients import Client
from tests.rig.processes import Process, free_port

INIT = [sys.executable, "-m", "priorwatch", "init"]


def init(folder, url, *options):
    command = [*INIT, "--url", url, "--seconds", "0.5", *options]
    return subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60)


def test_it_writes_a_config_that_reads_the_sensors_and_holds_no_password(tmp_path, broker, client):
    for room in ("attic", "hall"):
        client.publish(f"z2m/{room}", '{"humidity":48,"linkquality":9}', retain=True)
    result = init(tmp_path, broker.url.replace("//", "//ann:hunter2@"))
    assert result.returncode == 0, result.stderr
    assert "z2m/+" in result.stderr
    assert "hunter2" not in (tmp_path / "priorwatch.yaml").read_text() + result.stderr
    bench = Bench(load(tmp_path / "priorwatch.yaml").settings)
    assert bench.values({"humidity": 50, "linkquality": 9}, topic="z2m/shed") == [50]


def test_ctrl_c_ends_the_listening_and_still_writes(tmp_path, broker, client, running):
    client.publish("tank/level", "1.5", retain=True)
    process = running(Process([*INIT, "--url", broker.url, "--seconds", 600, "--output", "-"], tmp_path / "log"))
    process.wait_for_log("Listening")
    process.signal(signal.SIGINT)
    assert process.child.wait(60) == 0
    assert "topic: tank/level" in process.log()


def test_tls_and_a_password_file(tmp_path, needs_mosquitto, running):
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "own.pem")
    (tmp_path / "secret").write_text("hunter2\n")
    secure = f"listener {port} 127.0.0.1\ncertfile {tmp_path}/own.pem\nkeyfile {tmp_path}/own.pem"
    broker = running(Mosquitto(tmp_path, f"allow_anonymous true\n{secure}"))
    running(Client(broker.port)).publish("tank/level", "1.5", retain=True)
    result = init(tmp_path, f"mqtts://127.0.0.1:{port}", "--ca=ca.pem", "--username=ann", "--password-file=secret")
    assert result.returncode == 0, result.stderr
    mqtt = load(tmp_path / "priorwatch.yaml").settings.mqtt
    assert (mqtt.login(mqtt.addresses()[0]), mqtt.tls.ca.name) == (("ann", b"hunter2"), "ca.pem")


def test_nothing_heard(tmp_path, broker):
    result = init(tmp_path, broker.url, "--topic", "a/#")
    assert (result.returncode, "Nothing was heard on a/#" in result.stderr) == (1, True)
    assert not (tmp_path / "priorwatch.yaml").exists()


def test_no_broker(tmp_path):
    result = init(tmp_path, f"mqtt://127.0.0.1:{free_port()}")
    assert (result.returncode, result.stderr.startswith("Cannot connect")) == (1, True)


def test_an_existing_file_is_refused_before_connecting(tmp_path):
    (tmp_path / "priorwatch.yaml").write_text("mine")
    result = init(tmp_path, f"mqtt://127.0.0.1:{free_port()}")
    assert (result.returncode, "never overwrites" in result.stderr) == (2, True)
    assert (tmp_path / "priorwatch.yaml").read_text() == "mine"
