"""Compiles the hot path with mypyc. Where that cannot be done, the same source runs as plain Python."""

import os
import shutil
import sys
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build import build
from setuptools.command.build_ext import build_ext
from setuptools.errors import BaseError, CCompilerError

ALSO_COMPILED = """
    daemon/clock daemon/mqtt/inbox daemon/mqtt/packet_ids daemon/mqtt/receipts
    daemon/state/ledger daemon/state/packing daemon/state/recovery
    replay/feeding replay/jsonl replay/player replay/results replay/terminal
    replay/table/dates replay/table/means replay/table/times
"""
"""Besides `core` and `engine`, the files that work on every reading."""

UNIT_BYTES = 1 << 20
"""So much C is given to one compiler. More takes more memory, and less has the headers read more often."""

MOST_COMPILERS = 4
"""A small machine may have many more cores than it has memory for."""

FLAGS = [
    "-O2",
    "-fno-plt",  # Most of the calls go to the interpreter, and this saves each of them a jump.
    "-ffp-contract=off",  # Fusing a multiplication and an addition would round differently from the interpreter.
    "-Wno-error",
    "-Werror=implicit-function-declaration",  # That would link, and fail only on import.
]

MYPY_SETTINGS = """
[mypy]
ignore_missing_imports = true
follow_imports = skip
[mypy-priorwatch.*,numpy.*]
follow_imports = silent
"""
"""The build needs only numpy. At an upgrade mypy would also find the other dependencies, and read them for 300 MB."""

FALLBACK = "cannot compile ({}); installing plain Python, which is slower"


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
            self.warn(FALLBACK.format(error))
            for extension in self.extensions:
                Path(self.get_ext_fullpath(extension.name)).unlink(missing_ok=True)
            self.extensions = []

    def build_extensions(self) -> None:
        self.parallel = self.parallel or min(os.cpu_count() or 1, MOST_COMPILERS)
        for extension in self.extensions:
            if len(extension.sources) > 1:
                self._compile_side_by_side(extension)
        super().build_extensions()

    def _compile_side_by_side(self, extension: Extension) -> None:
        """setuptools builds several extensions at once, but would take the sources of each in turn."""
        sources = [Path(source) for source in extension.sources]
        extension.include_dirs = [*extension.include_dirs, *sorted({str(source.parent) for source in sources})]
        *others, last = write_units(sources, Path(self.build_temp))

        def compile_unit(unit: str) -> str:
            flags = extension.extra_compile_args
            return self.compiler.compile([unit], include_dirs=extension.include_dirs, extra_postargs=flags)[0]

        with ThreadPoolExecutor(self.parallel) as pool:
            extension.extra_objects = list(pool.map(compile_unit, others))
        extension.sources = [last]


def write_units(sources: list[Path], folder: Path) -> list[str]:
    """Write C files that each include some of the sources. Neighbours stay together, so their calls can be inlined."""
    units: list[list[Path]] = [[]]
    for source in sources:
        if sum(path.stat().st_size for path in units[-1]) >= UNIT_BYTES:
            units.append([])
        units[-1].append(source)
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"unit{number}.c" for number in range(len(units))]
    for path, unit in zip(paths, units, strict=True):
        path.write_text("".join(f'#include "{os.path.relpath(source, folder)}"\n' for source in unit))
    return [str(path) for path in paths]


def another_process() -> Executor:
    """For mypyc, whose memory is then given back before the compilers need theirs."""
    try:
        return ProcessPoolExecutor(1)
    except (OSError, NotImplementedError):  # Some containers have no semaphores.
        return ThreadPoolExecutor(1)


def compiled() -> list[Extension]:
    if os.environ.get("PRIORWATCH_COMPILE") == "0" or not {"bdist_wheel", "build_ext"} & set(sys.argv):
        return []  # An editable install must follow edits to the source.
    from mypyc.build import mypycify

    package = Path("src/priorwatch")
    modules = [*(package / "core").rglob("*.py"), *(package / "engine").rglob("*.py")]
    modules += [package / f"{name}.py" for name in ALSO_COMPILED.split()]
    config = Path("build/mypy.ini")
    config.parent.mkdir(exist_ok=True)
    config.write_text(MYPY_SETTINGS)
    paths = sorted(str(path) for path in modules if path.name not in ("__init__.py", "payloads.py"))
    try:
        with another_process() as pool:
            settings = {"debug_level": "0", "group_name": "priorwatch.compiled", "multi_file": True}
            extensions = pool.submit(mypycify, [f"--config-file={config}", *paths], **settings).result()
    except (BrokenExecutor, MemoryError):
        print(FALLBACK.format("mypyc was killed, or ran out of memory"), file=sys.stderr)
        return []
    except SystemExit:  # It checks the types first, and a later numpy may declare its own differently.
        print(FALLBACK.format("mypyc found the errors above"), file=sys.stderr)
        return []
    for extension in extensions:
        extension.extra_compile_args = [*extension.extra_compile_args, *FLAGS]  # They all share one list.
    return extensions


if __name__ == "__main__":
    setup(ext_modules=compiled(), cmdclass={"build": BuildAfresh, "build_ext": BuildAllOrNone})
