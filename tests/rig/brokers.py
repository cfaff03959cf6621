"""Mosquitto, the embedded broker, and NATS alone or as a cluster."""

import getpass
import os
import shutil
import signal
import sys
from pathlib import Path

from tests.rig.processes import Process, free_port, is_listening, until

SEARCH = f"{os.environ['PATH']}:/usr/sbin:/usr/local/sbin"
MOSQUITTO = shutil.which("mosquitto", path=SEARCH)
NATS = shutil.which("nats-server", path=SEARCH)
EXAMPLES = Path(__file__).parents[2] / "examples"

_EMBEDDED = """
import asyncio, sys
from priorwatch.demo.broker import embedded_broker
async def main():
    async with embedded_broker(int(sys.argv[1])):
        await asyncio.sleep(3600)
asyncio.run(main())
"""


class Broker(Process):
    port = None

    @property
    def url(self):
        return f"mqtt://127.0.0.1:{self.port}"

    def start(self):
        super().start()
        until(lambda: is_listening(self.port), explain=self.log)
        return self


class Mosquitto(Broker):
    def __init__(self, folder, settings="allow_anonymous true", first=""):
        self.port = free_port()
        config = folder / "mosquitto.conf"
        config.write_text(
            f"{first}\nuser {getpass.getuser()}\npersistence true\npersistence_location {folder}/\n"
            f"max_queued_messages 1000000\nlistener {self.port} 127.0.0.1\n{settings}\n"
        )
        super().__init__([MOSQUITTO, "-c", config], folder / "mosquitto.log")
        self._saved = folder / "mosquitto.db"

    def save(self):
        """Have it write its sessions and retained messages to disk, as it does now and then."""
        self._saved.unlink(missing_ok=True)
        self.signal(signal.SIGUSR1)
        until(self._saved.exists)


class Embedded(Broker):
    def __init__(self, folder):
        self.port = free_port()
        super().__init__([sys.executable, "-c", _EMBEDDED, self.port], folder / "embedded.log")


class Nats(Broker):
    def __init__(self, folder):
        self.port, config = free_port(), folder / "nats.conf"
        config.write_text(
            f'server_name: one\nlisten: "127.0.0.1:{free_port()}"\njetstream {{store_dir: "{folder}"}}\n'
            f'mqtt {{listen: "127.0.0.1:{self.port}"}}\n'
        )
        super().__init__([NATS, "-c", config], folder / "nats.log")


def nats_cluster(folder):
    """Three nodes, not yet started, from the config that is shipped."""
    nodes, route_ports = [], [free_port() for _ in range(3)]
    for i, route_port in enumerate(route_ports):
        port = free_port()
        env = {
            "NODE": f"node{i}",
            "STORE": f'"{folder}/node{i}"',
            "CLIENTS": f'"127.0.0.1:{free_port()}"',
            "MQTT": f'"127.0.0.1:{port}"',
            "CLUSTER": f'"127.0.0.1:{route_port}"',
        } | {f"ROUTE{k + 1}": f'"nats://127.0.0.1:{other}"' for k, other in enumerate(route_ports)}
        node = Broker([NATS, "-c", EXAMPLES / "cluster/nats.conf"], folder / f"node{i}.log", env)
        node.port = port
        nodes.append(node)
    return nodes
