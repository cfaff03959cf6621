"""Each part of mqttium that client_internals.py relies on. After an upgrade, a failure names the part that changed."""

import dataclasses
import inspect
import tomllib
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def part(name):
    module, _, attribute = name.rpartition(".")
    return getattr(import_module(f"mqttium.{module}"), attribute)


def fields(name):
    return {field.name for field in dataclasses.fields(part(name))}


def the_handler_is_looked_up_in_a_table_that_we_can_change():
    engine, seen = part("api.AsyncClient")("id")._engine, []
    connected, publish = part("enums.ConnectionState").CONNECTED, part("enums.PacketType").PUBLISH
    assert callable(engine._handlers_by_state[connected][publish])
    engine._handlers_by_state[connected][publish], engine.state = seen.append, connected
    raw = part("codec.buffer.RawPacket")(publish, 0, b"\0\x01a")
    engine.handle_raw(raw)
    assert seen == [raw]
    assert (raw.packet_type, raw.flags, raw.remaining) == (publish, 0, b"\0\x01a")


def the_codec_reads_and_writes_lengths():
    assert part("codec.primitives.pack_utf8")("é") == b"\0\x02\xc3\xa9"
    assert part("codec.primitives.unpack_binary")(b"\0\x01ab") == (b"a", 3)
    assert part("codec.vbi.decode_vbi")(b".\x80\x01", 1) == (128, 3)


def a_message_holds_its_content_in_three_fields():
    assert fields("api.Message") == {"topic", "payload", "properties", "qos", "retain", "dup", "mid", "_ack_token"}


def the_store_keeps_messages_in_a_dict_by_their_ids():
    store = part("persistence.MemoryInflightStore")()
    store._in[7] = "message"
    assert (store.get_in(7), store.in_count()) == ("message", 1)
    methods = store.put_in, store.in_meta, store.complete_in
    assert [list(inspect.signature(one).parameters) for one in methods] == [["msg"], ["mid"], ["mid", "expected_state"]]


def a_stored_message_can_stand_for_its_summary():
    assert fields("types.InboundMessage") >= fields("types.InboundRecordMeta") | {"topic", "payload", "properties"}


PARTS = {
    "AsyncClient._engine._handlers_by_state": the_handler_is_looked_up_in_a_table_that_we_can_change,
    "mqttium.codec": the_codec_reads_and_writes_lengths,
    "Message": a_message_holds_its_content_in_three_fields,
    "MemoryInflightStore._in": the_store_keeps_messages_in_a_dict_by_their_ids,
    "InboundMessage": a_stored_message_can_stand_for_its_summary,
}


@pytest.mark.parametrize("name", PARTS)
def test_the_part_is_as_we_knew_it(name):
    try:
        PARTS[name]()
    except Exception as error:
        pytest.fail(f"mqttium's {name} has changed ({error!r}): mend daemon/mqtt/client_internals.py")


def test_the_version_that_is_tested_is_the_only_one_that_can_be_installed():
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert f"mqttium=={version('mqttium')}" in needed
