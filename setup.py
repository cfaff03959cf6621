"""Compiles the hot path with mypyc. Where that cannot be done, the same source runs as plain Python."""

import os
import shutil
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build import build
from setuptools.command.build_ext import build_ext
from setuptools.errors import BaseError, CCompilerError

ALSO_COMPILED = """
    daemon/clock daemon/mqtt/inbox daemon/mqtt/packet_ids daemon/mqtt/receipts
    daemon/state/ledger daemon/state/packing daemon/state/recovery
    replay/feeding replay/jsonl replay/player replay/terminal
"""
"""Besides `core` and `engine`, the files that work on every reading."""


class BuildAfresh(build):
    """What an earlier build left would go into the wheel, and an old extension would shadow its new source."""

    def run(self) -> None:
        shutil.rmtree(self.build_lib, ignore_errors=True)
        super().run()


class BuildAllOrNone(build_ext):
    """Each module's small extension needs the one large one, on which a compiler may run out of memory."""

    def run(self) -> None:
        try:
            super().run()
        except (BaseError, CCompilerError) as error:
            self.warn(f"cannot compile ({error}); installing plain Python, which is slower")
            for extension in self.extensions:
                Path(self.get_ext_fullpath(extension.name)).unlink(missing_ok=True)
            self.extensions = []


def compiled() -> list[Extension]:
    if os.environ.get("PRIORWATCH_COMPILE") == "0" or not {"bdist_wheel", "build_ext"} & set(sys.argv):
        return []  # An editable install must follow edits to the source.
    from mypyc.build import mypycify

    package = Path("src/priorwatch")
    modules = [*(package / "core").rglob("*.py"), *(package / "engine").rglob("*.py")]
    modules += [package / f"{name}.py" for name in ALSO_COMPILED.split()]
    options = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent"]  # The build needs only numpy.
    paths = sorted(str(path) for path in modules if path.name not in ("__init__.py", "payloads.py"))
    extensions = mypycify([*options, *paths], debug_level="0", group_name="priorwatch.compiled")
    for extension in extensions:
        # Fusing a multiplication and an addition would round differently from the interpreter.
        extension.extra_compile_args += ["-ffp-contract=off", "-Wno-error"]
    return extensions


setup(ext_modules=compiled(), cmdclass={"build": BuildAfresh, "build_ext": BuildAllOrNone})
