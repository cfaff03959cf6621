from contextlib import ExitStack

import pytest

from tests.rig.brokers import MOSQUITTO, Embedded, Mosquitto
from tests.rig.clients import Client
from tests.rig.daemons import Daemon


@pytest.fixture
def running():
    """Enters a process or a client, and ends it after the test."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def needs_mosquitto():
    if not MOSQUITTO:
        pytest.skip("needs Mosquitto, which is not installed")


@pytest.fixture
def broker(tmp_path, running):
    """Mosquitto where it is installed, else the embedded broker."""
    return running(Mosquitto(tmp_path) if MOSQUITTO else Embedded(tmp_path))


@pytest.fixture
def client(broker, running):
    return running(Client(broker.port))


@pytest.fixture
def start(tmp_path, broker, running):
    """Starts a daemon with these monitors, and waits until it is subscribed."""
    return lambda monitors, **settings: running(Daemon(tmp_path / "daemon", broker.url, monitors, **settings)).ready()
