"""Copying and pickling, on the compiled build too.

Python copies an object by making an empty one. A compiled class cannot be made without its `__init__`, unless it is
`serializable`, which makes it a little larger and slower. So a class that a stream holds does one of these things:

- Its `__init__` needs no arguments.
- It gives some in `__getnewargs__`, if it is among the numerous ones.
- It is marked `serializable`, or has a base that is.
"""

from mypy_extensions import mypyc_attr


@mypyc_attr(serializable=True, acyclic=True)
class Copyable:
    """The base of such a class that has no other."""
