import asyncio

import pytest

from tests.rig.virtual import VirtualLoop, World


def pytest_asyncio_loop_factories(item):
    return {"virtual": VirtualLoop} if "station" in item.fixturenames else {"real": asyncio.new_event_loop}


@pytest.fixture
def world(tmp_path):
    with World(tmp_path) as world:
        yield world
