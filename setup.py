"""Compiles the hot path with mypyc. Where that cannot be done, the same source runs as plain Python."""

import os
import sys
from pathlib import Path

from setuptools import Extension, setup


def compiled() -> list[Extension]:
    if os.environ.get("PRIORWATCH_COMPILE") == "0" or not {"bdist_wheel", "build_ext"} & set(sys.argv):
        return []  # An editable install must follow edits to the source.
    from mypyc.build import mypycify

    package = Path("src/priorwatch")
    modules = [*(package / "core").rglob("*.py"), *(package / "engine").rglob("*.py")]
    options = ["--config-file=", "--ignore-missing-imports"]  # The build needs neither scipy nor orjson.
    paths = sorted(str(path) for path in modules if path.name != "__init__.py")
    extensions = mypycify([*options, *paths], debug_level="0", group_name="priorwatch.compiled")
    for extension in extensions:
        extension.optional = True
        # Fusing a multiplication and an addition would round differently from the interpreter.
        extension.extra_compile_args += ["-ffp-contract=off", "-Wno-error"]
    return extensions


setup(ext_modules=compiled())
