import sys
from urllib.parse import unquote

from priorwatch.engine.routing.topics import as_level, is_name


def test_every_character_becomes_one_level_that_can_be_published_and_read_back():
    for code in [*range(0xD800), *range(0xE000, 0x10000), *range(0x1FFFE, sys.maxunicode, 0x10000)]:
        level = as_level(chr(code))
        assert is_name(level) and "/" not in level and unquote(level) == chr(code)
    assert as_level("%41") == "%2541" and is_name(as_level("\ud800"))
