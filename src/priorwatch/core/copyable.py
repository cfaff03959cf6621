"""Copying and pickling, on the compiled build too."""

from mypy_extensions import mypyc_attr


@mypyc_attr(serializable=True)
class Copyable:
    """The base of whatever a stream holds. Any other compiled class cannot be made without its `__init__`."""
