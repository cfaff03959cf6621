"""Imports run one way, and each library stays where it belongs."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "src/priorwatch"
HEIGHT = {"core": 0, "engine": 1, "config": 2, "daemon": 3, "replay": 3, "discover": 3, "learn": 4, "demo": 4, "cli": 5}
IMPURE = {"asyncio", "io", "logging", "os", "pathlib", "pydantic", "random", "socket", "sqlite3", "sys", "time"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")
            yield from ([*node.module.split("."), alias.name] for alias in node.names)  # Each may be a module.


@pytest.mark.parametrize("layer", HEIGHT)
def test_a_layer_imports_only_from_below(layer):
    used = [name for path in (PACKAGE / layer).rglob("*.py") for name in imports(path)]
    assert all(name[1] == layer or HEIGHT[name[1]] < HEIGHT[layer] for name in used if name[0] == "priorwatch")
    assert HEIGHT[layer] > HEIGHT["engine"] or not IMPURE & {name[0] for name in used}


def test_no_modules_import_each_other_in_a_circle():
    """Imports within functions count, and so do those that are only for the type checker."""
    paths = {".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}
    paths = {name.removesuffix(".__init__"): path for name, path in paths.items()}
    graph = {module: {".".join(name) for name in imports(path)} & paths.keys() for module, path in paths.items()}
    assert {"priorwatch.cli.exits", "priorwatch.cli.recordings"} <= graph["priorwatch.cli.replay"]
    graphlib.TopologicalSorter(graph).prepare()  # Its error lists the modules of a circle.


def test_two_files_know_the_mqtt_client():
    users = [path.name for path in PACKAGE.rglob("*.py") if any(name[0] == "mqttium" for name in imports(path))]
    assert sorted(users) == ["client_internals.py", "connection.py"]


def test_a_scalar_daemon_loads_neither_numpy_nor_scipy():
    code = "import sys, priorwatch.cli, priorwatch.daemon.start, priorwatch.daemon.web.server; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "scipy", "matplotlib", "pandas", "google.protobuf"} & set(loaded)
