"""setup.py, with a stand-in for mypyc that gives two small extensions."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler, which is not installed")

MYPYC = """
from setuptools import Extension
def mypycify(*_, **__):
    return [Extension(name, [name + ".c"]) for name in ("small", "large")]
"""


@pytest.mark.parametrize(("large", "built"), [("int large;", ["large", "small"]), ("#error out of memory", [])])
def test_all_the_extensions_are_built_or_none(tmp_path, large, built):
    shutil.copy(Path(__file__).parents[1] / "setup.py", tmp_path)
    files = {"mypyc/__init__.py": "", "mypyc/build.py": MYPYC, "small.c": "int small;", "large.c": large}
    for name, text in (files | {"out/stale.so": ""}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    command = [sys.executable, "setup.py", "build", "--build-lib", "out", "build_ext"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert sorted(path.name.partition(".")[0] for path in tmp_path.glob("out/*.so")) == built
