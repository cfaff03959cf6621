"""A meter's total, where its own name does not say that it is one. Most stand still for as long as `init` listens."""

import re

from priorwatch.discover import names

_METER = re.compile(r"\b(water|gas|heat|energy|smart|electricity|power)?meters?\b|\b(dsmr|p1|sml|wmbus(meters)?)\b")
_STORE = re.compile(r"\b(tank|cistern|level|remaining|left|capacity|stored)\b")
_AMOUNT = re.compile(r"\b(volume|m3|m³|l|lit(er|re)s?|gal(lons)?|index|register|water|gas|used|usage)\b")
_TOTAL = re.compile(r"\b(summ|summation|cumulative|accumulated|lifetime|consumed)\b")
_FLOW = re.compile(r"\b(delivered|returned|import(ed)?|export(ed)?)\b")
_PRESENT = re.compile(r"\b(currently|now|per|h|min|lpm|k?w)\b")
_UNITS = ("Wh", "kWh", "MWh", "m³", "m3", "ft³", "CCF")


def is_total(topic: str, name: str, unit: str) -> bool:
    """
    >>> is_total("watermeter/main/value", "main", ""), is_total("home/gas_meter", "volume", "")
    (True, True)
    >>> is_total("home/tank", "volume", "m³"), is_total("watermeter/main/rate", "rate", "")
    (False, False)
    """
    own, whole = names.words(name), names.words(f"{topic} {name}")
    if _STORE.search(whole) or _PRESENT.search(own):
        return False
    if unit in _UNITS or _TOTAL.search(own):
        return True
    if unit.endswith(("W", "/h", "/min", "/s")) or names.is_gauge(name):
        return False
    is_unnamed = names.is_generic(topic.rpartition("/")[2]) and name in topic.split("/")
    is_its_reading = is_unnamed or _AMOUNT.search(own) or _METER.search(own)
    return bool(_FLOW.search(own) or (_METER.search(whole) and is_its_reading))
