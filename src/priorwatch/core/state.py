"""Saving what has been learned, and bringing it back in a later release.

A class lists its learned attributes once, in its `layout`. Settings are left out, so that users can edit them.
To add a field, list it: older state lacks it, and it keeps the value that `__init__` gave it. To rename or remove a
field, or to change its meaning, raise the version and write `upgrade`.

>>> from priorwatch import Normal
>>> model, again, writer = Normal(), Normal(), Writer()
>>> model.update(21.5)
>>> Reader(writer.layouts).load(again, writer.dump(model))
>>> again.posterior().params["mean"]
21.5
"""

import math
import zlib
from array import array
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any, ClassVar, Final

import msgspec
from mypy_extensions import mypyc_attr

Layouts = dict[str, tuple[int, list[str]]]
"""For each kind of component, its version and the names of its fields. Many saved streams share one of these."""

_LAYOUTS: Final[Layouts] = {}
"""Those of this release."""

_WINDOW: Final = -10
"""For zlib: 1 KB, and no header."""

_DOUBLES: Final = 1
_NUMPY: Final = 2
_SINGLES: Final = 3
_BYTES: Final = 4
_SHELF: Final = 5
_SHELF_APART: Final = 6
_CODES: Final = {"d": _DOUBLES, "f": _SINGLES, "B": _BYTES}
_TYPECODES: Final = {code: typecode for typecode, code in _CODES.items()}


class BadState(ValueError):
    """Saved state does not fit what it is being loaded into. The text says how."""


class Layout:
    """What one kind of component saves. A field is named after its attribute, less any leading underscore."""

    def __init__(self, kind: str, version: int, attributes: str) -> None:
        self.kind = kind
        self.version = version
        self.attributes = {name.lstrip("_"): name for name in attributes.split()}
        self.fields = list(self.attributes)
        self.names = attributes.split()
        self.read: Any = attrgetter("layout.kind", *attributes.split())
        _LAYOUTS[kind] = version, self.fields


class Saved:
    """One component as it was saved. Its fields hold numbers, text, None, lists, arrays and more of these."""

    def __init__(self, kind: str, version: int, fields: dict[str, Any]) -> None:
        self.kind = kind
        self.version = version
        self._fields = fields
        # Until the fields are asked for by name: the kind and the values as they were decoded, and their reader.
        self.values: list[Any] = []
        self.reader: Reader | None = None

    @property
    def fields(self) -> dict[str, Any]:
        reader, self.reader = self.reader, None
        if reader is not None:
            names = reader.layouts[self.kind][1]
            self._fields = {name: reader.named(self.values[i + 1]) for i, name in enumerate(names)}
        return self._fields


@mypyc_attr(acyclic=True)
class Stateful:
    """A component with something to save."""

    layout: ClassVar[Layout]

    def upgrade(self, saved: Saved) -> dict[str, Any]:
        """The fields of this version, made from those that an older version saved."""
        raise BadState(f"version {saved.version} of `{saved.kind}` cannot be upgraded")

    def blank(self, field: str) -> "Stateful | None":
        """A component for this field to be loaded into, where `__init__` made none. None leaves it out."""
        return None

    def restored(self) -> None:
        """Work out whatever follows from the fields, once they are loaded."""


class Packed:
    """What a shelf held when it was saved."""

    def __init__(self, blob: bytes, reader: "Reader") -> None:
        self.blob = blob
        self.reader = reader


@mypyc_attr(acyclic=True)
class Shelf:
    """Holds a large component that is seldom needed. While it is closed, it holds only the component's saved form.

    That is a fraction of the size, and is saved and loaded with no work. `make` gives one that has learned nothing.

    >>> from priorwatch import Normal
    >>> shelf = Shelf(Normal)
    >>> shelf.open().update(21.5)
    >>> shelf.close()
    >>> shelf.open().posterior().params["mean"]
    21.5
    """

    def __init__(self, make: Callable[[], Stateful]) -> None:
        self._make = make
        self._part: Stateful | None = None
        self._blob = b""

    def __getnewargs__(self) -> tuple[Callable[[], Stateful]]:
        return (self._make,)

    def open(self) -> Any:
        """The component. Whoever keeps it after the shelf is closed has only a copy."""
        if self._part is None:
            self._unpack(self._blob, _READER)
        return self._part

    def close(self) -> None:
        if self._part is not None:
            self._part, self._blob = None, self.blob()

    def blob(self) -> bytes:
        if self._part is None:
            return self._blob
        packer = zlib.compressobj(level=1, wbits=_WINDOW, memLevel=4)  # The defaults take long to set up.
        return packer.compress(_WRITER.dump(self._part)) + packer.flush()

    def load(self, packed: Packed) -> None:
        self._part, self._blob = None, packed.blob
        if not packed.reader.is_of_this_release:
            self._unpack(packed.blob, packed.reader)
            self.close()

    def _unpack(self, blob: bytes, reader: "Reader") -> None:
        part = self._make()
        if blob:
            reader.load(part, zlib.decompress(blob, _WINDOW))
        self._part, self._blob = part, b""


class Writer:
    """Turns components into bytes. `layouts` describes all that it has written, and is needed to read them."""

    def __init__(self) -> None:
        self.layouts = _LAYOUTS
        self._shelves: list[bytes] | None = None
        self._encode = msgspec.msgpack.Encoder(enc_hook=self._plain).encode

    def dump(self, component: object) -> bytes:
        blob: bytes = self._encode(component)
        return blob

    def dump_apart(self, component: object) -> tuple[bytes, bytes]:
        """The same in two parts: the second is what its shelves hold, which seldom changes, or else is empty."""
        shelves: list[bytes] = []
        self._shelves = shelves
        try:
            return self.dump(component), msgspec.msgpack.encode(shelves) if shelves else b""
        finally:
            self._shelves = None

    def _plain(self, value: Any) -> Any:
        if isinstance(value, Stateful):
            return {"": value.layout.read(value)}
        if isinstance(value, Shelf):
            blob = value.blob()
            if self._shelves is None or not blob:
                return msgspec.msgpack.Ext(_SHELF, blob)
            self._shelves.append(blob)
            return msgspec.msgpack.Ext(_SHELF_APART, b"")
        if isinstance(value, array):
            return msgspec.msgpack.Ext(_CODES[value.typecode], value.tobytes())
        if not value.shape:
            return value.item()  # One of numpy's numbers.
        return numpy_array(list(value.shape), value.astype("<f8", copy=False).tobytes())


def numpy_array(shape: list[int], floats: bytes) -> Any:
    """An array in its saved form, made without loading numpy."""
    return msgspec.msgpack.Ext(_NUMPY, msgspec.msgpack.encode([shape, floats]))


def _array(code: int, content: Any) -> Any:
    if code != _NUMPY:
        return array(_TYPECODES[code], bytes(content))[:]  # The copy has no room to spare.
    import numpy as np  # A scalar daemon never comes here, and is spared its memory.

    shape, floats = msgspec.msgpack.decode(content)
    return np.frombuffer(floats, "<f8").reshape(shape).copy()


class Reader:
    """Reads what a writer with these `layouts` wrote."""

    def __init__(self, layouts: Layouts) -> None:
        self.layouts = layouts
        self.words: dict[str, str] = {}  # States, reasons and the like, which many streams can share.
        self._is_current: dict[Layout, bool] = {}
        self.is_of_this_release = all(_LAYOUTS.get(kind, saved) == saved for kind, saved in layouts.items())
        self._shelves: Iterator[bytes] = iter(())
        self._decode = msgspec.msgpack.Decoder(ext_hook=self._extension).decode

    def load(self, component: Stateful, blob: bytes) -> None:
        """Load into a component that has learned nothing yet. Raise BadState if the two do not fit."""
        restore(component, self.read(blob))

    def read(self, blob: bytes, shelves: bytes = b"") -> Saved:
        """`shelves` is the second part, if it was dumped apart."""
        try:
            self._shelves = iter(msgspec.msgpack.decode(shelves) if shelves else ())
            saved = self.named(self._decode(blob))
        except msgspec.DecodeError as error:
            raise BadState(f"a saved stream cannot be decoded: {error!r}") from None
        if not isinstance(saved, Saved):
            raise BadState("a saved stream is not a component")
        return saved

    def _extension(self, code: int, content: Any) -> Any:
        if code == _SHELF:
            return Packed(bytes(content), self)
        if code != _SHELF_APART:
            return _array(code, content)
        blob = next(self._shelves, None)
        if blob is None:
            raise BadState("the hourly part of a saved stream is missing")
        return Packed(blob, self)

    def is_current(self, layout: Layout) -> bool:
        """Whether this kind was saved with the very fields that it has now."""
        found = self._is_current.get(layout)
        if found is None:
            version, names = self.layouts[layout.kind]
            found = self._is_current[layout] = version == layout.version and names == layout.fields
        return found

    def named(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.named(item) for item in value]
        if not isinstance(value, dict):
            return value
        try:
            values: list[Any] = value[""]
            kind: str = values[0]
            version, names = self.layouts[kind]
        except (LookupError, TypeError) as error:
            raise BadState(f"a saved stream cannot be decoded: {error!r}") from None
        if len(values) != len(names) + 1:
            raise BadState(f"`{kind}` has {len(values) - 1} values for its {len(names)} fields")
        saved = Saved(kind, version, {})
        saved.values, saved.reader = values, self
        return saved


_WRITER: Final = Writer()
_READER: Final = Reader(_LAYOUTS)


def restore(component: Stateful, saved: Saved) -> None:
    layout = component.layout
    if saved.kind != layout.kind:
        raise BadState(f"`{saved.kind}` was saved where `{layout.kind}` belongs")
    if saved.version > layout.version:
        raise BadState(f"`{saved.kind}` is of version {saved.version}, from a newer priorwatch")
    reader = saved.reader
    if reader is not None and reader.is_current(layout):
        _restore_in_order(component, layout, saved.values, reader)
    else:
        fields = saved.fields if saved.version == layout.version else component.upgrade(saved)
        for field, value in fields.items():
            attribute = layout.attributes.get(field)
            if attribute is None:
                raise BadState(f"`{saved.kind}` has no field `{field}`")
            setattr(component, attribute, _fitted(component, field, getattr(component, attribute), value))
    component.restored()


def _restore_in_order(component: Stateful, layout: Layout, values: list[Any], reader: Reader) -> None:
    """The usual case, and most of the time that a start takes: the values need no names."""
    defaults: tuple[Any, ...] = layout.read(component)
    for i in range(1, len(values)):
        value: object = values[i]
        default: object = defaults[i]
        if type(value) is not type(default) or isinstance(value, list):
            value = _fitted(component, layout.fields[i - 1], default, reader.named(value))
        if isinstance(value, str) and value.isalpha():
            value = reader.words.setdefault(value, value)
        if value is not default:
            setattr(component, layout.names[i - 1], value)


def _fitted(owner: Stateful, field: str, default: Any, value: Any) -> Any:
    """A saved value, in the form that takes the place of the field's default."""
    if isinstance(value, Saved):
        if default is None:
            default = owner.blank(field)
        if isinstance(default, Stateful):
            restore(default, value)
        if default is None or isinstance(default, Stateful):
            return default
    elif isinstance(value, Packed) and isinstance(default, Shelf):
        default.load(value)
        return default
    elif isinstance(value, list) and isinstance(default, tuple):
        return tuple(_fitted(owner, field, list(default), value))
    elif isinstance(value, list) and isinstance(default, list):
        if not value or not isinstance(value[0], Saved):
            return value
        default[:] = [_fitted(owner, field, default[i] if i < len(default) else None, x) for i, x in enumerate(value)]
        return default
    elif type(value) is type(default) or default is None:
        return value
    elif value is None and isinstance(default, Stateful):
        return default  # The settings have gained a part since.
    elif value is None and isinstance(default, float) and math.isnan(default):
        return default  # Both say that it is not known.
    elif type(value) is int and type(default) is float:
        return float(value)
    raise BadState(f"`{owner.layout.kind}.{field}` should be {type(default).__name__}, not {type(value).__name__}")
