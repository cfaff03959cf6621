"""The brokers that are compared, each on loopback and with its own defaults unless it would keep nothing."""

import contextlib
import shutil
from pathlib import Path

from tests.rig.brokers import Broker, Mosquitto, Nats
from tests.rig.processes import Process, free_port, is_listening, until

_AEDES = """
const { Aedes } = await import('aedes')
const { createServer } = await import('node:net')
const broker = await Aedes.createBroker()
createServer(broker.handle).listen(Number(process.argv[1]), '127.0.0.1')
"""


def _broker(port, command, folder, env=None):
    broker = Broker(command, folder / "broker.log", env)
    broker.port = port
    return broker


def mosquitto(folder, _):
    return Mosquitto(folder)


def mosquitto_defaults(folder, _):
    return Mosquitto(folder, "allow_anonymous true\npersistence false\nmax_queued_messages 1000")


def nats(folder, _):
    return Nats(folder)


def aedes(folder, installed_in):
    port = free_port()
    return _broker(port, ["env", "-C", installed_in, "node", "--input-type=module", "-e", _AEDES, port], folder)


@contextlib.contextmanager
def rabbitmq(folder, programs):
    """Erlang's port mapper is started here too, or it would stay behind."""
    port, mapper_port = free_port(), free_port()
    (folder / "plugins").write_text("[rabbitmq_mqtt].")
    (folder / "rabbitmq.conf").write_text(
        f"listeners.tcp = none\nmqtt.listeners.tcp.1 = 127.0.0.1:{port}\ndistribution.listener.interface = 127.0.0.1\n"
    )
    env = {
        "HOME": str(folder),
        "PATH": f"{programs}:/usr/bin:/bin",
        "ERL_EPMD_ADDRESS": "127.0.0.1",
        "ERL_EPMD_PORT": str(mapper_port),
        "RUNNING_UNDER_SYSTEMD": "true",  # Then the script becomes the server, and a signal reaches it.
        "RABBITMQ_NODENAME": "bench@localhost",
        "RABBITMQ_DIST_PORT": str(free_port()),
        "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "+S 1:1 -kernel inet_dist_use_interface {127,0,0,1}",
        "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
        "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
        "RABBITMQ_MNESIA_BASE": str(folder / "data"),
        "RABBITMQ_LOG_BASE": str(folder / "logs"),
    }
    with Process([shutil.which("epmd", path=env["PATH"])], folder / "epmd.log", env):
        until(lambda: is_listening(mapper_port))
        with _broker(port, [Path(programs, "rabbitmq-server")], folder, env) as broker:
            yield broker
