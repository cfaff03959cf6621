"""The part of Sparkplug B's protobuf schema that carries readings. Protobuf is loaded only when it is first needed."""

from functools import cache
from typing import Any, Final

from priorwatch.engine.messages import Rejected

# For each message, its fields' numbers and types. A type that is another message is a list of them.
_SCHEMA: Final = {
    "Payload": {"timestamp": (1, "uint64"), "metrics": (2, "Metric"), "seq": (3, "uint64"), "uuid": (4, "bytes")},
    "Metric": {
        "name": (1, "bytes"),
        "alias": (2, "uint64"),
        "timestamp": (3, "uint64"),
        "datatype": (4, "uint32"),
        "is_historical": (5, "bool"),
        "is_null": (7, "bool"),
        "properties": (9, "PropertySet"),
        "int_value": (10, "uint32"),
        "long_value": (11, "uint64"),
        "float_value": (12, "float"),
        "double_value": (13, "double"),
        "boolean_value": (14, "bool"),
        "string_value": (15, "bytes"),
        "template_value": (18, "Template"),
    },
    "Template": {"metrics": (2, "Metric"), "is_definition": (5, "bool")},
    "PropertySet": {"keys": (1, "repeated bytes"), "values": (2, "PropertyValue")},
    "PropertyValue": {"int_value": (3, "uint32"), "long_value": (4, "uint64")},
}
_BOOLEAN: Final = 11


def parse_payload(payload: bytes) -> Any:
    message_class, decode_error = _protobuf()
    try:
        return message_class.FromString(payload)
    except decode_error:
        raise Rejected("not a Sparkplug B payload: its protobuf is broken") from None


def rebirth_command(time: float) -> bytes:
    """The payload that asks a node for its births."""
    payload, stamp = _protobuf()[0](), int(time * 1000)
    payload.timestamp = stamp
    payload.metrics.add(name=b"Node Control/Rebirth", timestamp=stamp, datatype=_BOOLEAN, boolean_value=True)
    return bytes(payload.SerializeToString())


@cache
def _protobuf() -> tuple[Any, Any]:
    """The class of a payload, and that of the error for a broken one."""
    from google.protobuf.descriptor_pb2 import FileDescriptorProto
    from google.protobuf.message import DecodeError
    from google.protobuf.message_factory import GetMessages

    file: Any = FileDescriptorProto(name="sparkplug_b.proto", package="sparkplug", syntax="proto2")
    for message_name, fields in _SCHEMA.items():
        message = file.message_type.add(name=message_name)
        for name, (number, kind) in fields.items():
            if kind in _SCHEMA:
                message.field.add(name=name, number=number, label="LABEL_REPEATED", type_name=f".sparkplug.{kind}")
            else:
                label = "LABEL_REPEATED" if kind.startswith("repeated ") else "LABEL_OPTIONAL"
                message.field.add(name=name, number=number, label=label, type=f"TYPE_{kind.split()[-1].upper()}")
    return GetMessages([file])["sparkplug.Payload"], DecodeError
