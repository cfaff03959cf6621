"""setup.py, with a stand-in for mypyc that gives two small extensions."""

import ctypes
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler, which is not installed")

MYPYC = """
import os
from setuptools import Extension
def mypycify(*_, **__):
    if os.path.exists("killed"):
        os.kill(os.getpid(), 9)
    if os.path.exists("mistyped"):
        raise SystemExit(1)
    flags = []
    sources = {"small": ["small.c"], "large": ["first.c", "second.c", "last.c"]}
    return [Extension(name, sources[name], extra_compile_args=flags) for name in sources]
"""
UNIT = f"/* {'.' * (1 << 20)} */"
FILES = {
    "mypyc/__init__.py": "",
    "mypyc/build.py": MYPYC,
    "out/stale.so": "",
    "small.c": "int small;",
    "first.c": f"int first(void) {{ return 20; }} {UNIT}",
    "second.c": f"int second(void) {{ return 22; }} {UNIT}",
    "last.c": "int first(void), second(void); int total(void) { return first() + second(); }",
}


def build(folder, changes):
    """Return what it printed, and the extensions by name."""
    shutil.copy(Path(__file__).parents[1] / "setup.py", folder)
    for name, text in (FILES | changes).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    command = [sys.executable, "setup.py", "build", "--build-lib", "out", "build_ext"]
    done = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.stdout, {path.name.partition(".")[0]: path for path in folder.glob("out/*.so")}


def test_the_units_are_compiled_apart_and_linked_into_one_library(tmp_path):
    printed, built = build(tmp_path, {})
    assert sorted(built) == ["large", "small"]
    assert ctypes.CDLL(built["large"]).total() == 42
    assert [line.count("-ffp-contract=off") for line in printed.splitlines() if " -c " in line] == [1] * 4


@pytest.mark.parametrize(
    "changes",
    [
        {"first.c": f"#error out of memory\n{UNIT}"},
        {"last.c": "int total(void) { return undeclared(); }"},
        {"small.c": "#error out of memory"},
        {"killed": ""},
        {"mistyped": ""},
    ],
    ids=["a unit fails", "it would not load", "a small one fails", "mypyc is killed", "mypyc finds a type error"],
)
def test_all_the_extensions_are_built_or_none(tmp_path, changes):
    printed, built = build(tmp_path, changes)
    assert not built
    assert "installing plain Python" in printed
