"""Saving and loading a component, as the daemon does around a restart."""

from priorwatch.core.state import Reader, Writer


def saved(component):
    return Writer().dump(component)


def copy_state(source, into):
    """Load what `source` has learned into a new component, and return that."""
    writer = Writer()
    blob = writer.dump(source)
    Reader(writer.layouts).load(into, blob)
    return into
