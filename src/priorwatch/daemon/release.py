"""Which release this is, and which build of it: pip does not show that compiling has failed."""

from functools import cache
from importlib.machinery import ExtensionFileLoader
from importlib.metadata import distributions
from importlib.util import find_spec


@cache
def release() -> str:
    """Such as "1.2.3 (compiled)"."""
    version = next((one.version for one in distributions(name="priorwatch")), "of no installed version")
    engine = find_spec("priorwatch.engine.engine")
    is_compiled = engine is not None and isinstance(engine.loader, ExtensionFileLoader)
    return f"{version} ({'compiled' if is_compiled else 'plain Python, about five times slower'})"
