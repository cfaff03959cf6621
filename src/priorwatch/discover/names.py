"""What the names of topics and fields give away."""

import re
from collections.abc import Sequence
from functools import lru_cache

_NOT_SENSORS = re.compile(
    r"""
      (^|/)(set|get|cmnd|cmd|commands?|config|settings|discovery|announce|debug)(/|$)
    | (^|/)\$                                                       # Homie's attributes, and the broker's own
    | /bridge/(state|info|devices|groups|log|logging|event|health|request|response|definitions|extensions)(/|$)
    | (^|/)(?-i:STATE|LWT|RESULT|INFO\d|STATUS\d*|UPTIME)$          # Tasmota, apart from SENSOR
    | ^shellies/[^/]+/(info|input|input_event|longpush)(/|$) | (?<!/events)/rpc$ | /status/(sys|wifi|cloud|input:\d+)$
    | ^[^/]+/(number|select|switch|button|text_sensor)/[^/]+/state$       # ESPHome
    | ^v3/.*/(down/\w+|join)$ | ^(?-i:[RW])/[0-9a-f]{12}/           # The Things Stack; Victron's requests
    | ^rtl_433/.*/states$
    """,
    re.IGNORECASE | re.VERBOSE,
)

# These are matched against a name's words, joined by blanks.
_HOUSEKEEPING = re.compile(
    r"""
      \b( link\ ?quality | lqi | rssi | snr | wi\ ?fi | signal\ (strength|level|quality) | mqtt | heap | ram | fs
        | up\ ?time | time\ ?stamp | epoch | last\ (seen|changed|updated|reset) | elapsed | (re)?boots? | restarts?
        | set\ ?point | target | calibration | offset | precision | sensitivity | threshold | timeout | delay
        | version | firmware | fw | rev | update | pass(word)? | secret | token | f\ ?cnt | f\ ?port | by\ minute )\b
    | \b( id | uu?id | eui | mac | imei | ip | addr(ess)? | serial(\ number)? | seq(uence)?(\ num(ber)?)? | crc
        | time | ts | date | at | millis | interval | ok | low | mode | type | code | pin | key | errors? )$
    | ^( channel | model | protocol | status | button | q | yesterday | today | period | sleep | signal | sys
       | brightness | color(\ temp.*)? | bn | bt | bv | bs | bver )$
    """,
    re.VERBOSE,
)
_RADIO = re.compile(r"freq\d?|noise|mod|mic|subtype|flags|test|transmit")
_GAUGE = re.compile(
    r"\b(temp|temperature|temp[cf]|hum|humidity|pressure|power|voltage|volts?|current|frequency|level|depth|flow"
    r"|speed|rate|rpm|lux|illuminance|moisture|co2|voc|pm\d*|weight|distance|vibration|dew ?point|soc|factor)\b"
)
_COUNTER = re.compile(r"\b(total|a?energy|[km]?wh|count|counter|pulses|odometer|consumption|rain (mm|in))\b")
_BATTERY = re.compile(r"(.* )?bat(t|tery)?( (level|percent(age)?|pct))?")
DIRECTIONS = r"wind ?dir\w*|direction|(wind|compass) bearing|heading|azimuth"
_APPLIANCE = re.compile(
    r"\b(washer|washing|dish ?washer|dryer|tumble|laundry|kettle|toaster|oven|microwave|stove|hob|cooker|coffee"
    r"|espresso|tv|television|projector|console|xbox|playstation|stereo|speakers?|pc|computer|laptop|printer|desk"
    r"|lamps?|lights?|iron|vacuum|charger|wallbox|sauna)\d*\b"
)
_GENERIC = re.compile(r"(value|val|v|state|data|reading|payload|values|fields|params|\d*)")


def is_sensor_topic(topic: str) -> bool:
    """
    >>> [is_sensor_topic(topic) for topic in ("zigbee2mqtt/valve", "zigbee2mqtt/valve/set", "tele/plug/STATE")]
    [True, False, False]
    """
    return not _NOT_SENSORS.search(topic)


@lru_cache(maxsize=4096)
def words(name: str) -> str:
    """
    >>> words("TotalStartTime"), words("temperature_C"), words("PM2.5")
    ('total start time', 'temperature c', 'pm2 5')
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])(?!Wh)", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def is_generic(name: str) -> bool:
    """Whether a name, such as `value`, says nothing of what is measured."""
    return bool(_GENERIC.fullmatch(words(name)))


def is_housekeeping(name: str, radio: bool = False) -> bool:
    if words(name) in ("battery ok", "battery low"):
        return False
    return bool(_HOUSEKEEPING.search(words(name)) or (radio and _RADIO.fullmatch(name)))


def is_gauge(name: str) -> bool:
    return bool(_GAUGE.search(words(name)))


def is_counter(name: str) -> bool:
    return bool(_COUNTER.search(words(name))) and not is_gauge(name)


def is_battery(name: str) -> bool:
    return bool(_BATTERY.fullmatch(words(name)))


def is_switched_by_people(topic: str) -> bool:
    """Whether a topic names an appliance that runs when someone wants it to, so that no use of it is a fault.

    >>> [is_switched_by_people(topic) for topic in ("tele/WashingMachine/SENSOR", "home/tv2", "zigbee2mqtt/fridge")]
    [True, True, False]
    """
    return bool(_APPLIANCE.search(words(topic))) and not re.search("fridge|freezer|pump|server|router", words(topic))


def is_direction(name: str) -> bool:
    return bool(re.search(rf"\b({DIRECTIONS})\b", words(name)))


def last_telling(names: Sequence[str]) -> str:
    """The last of these names that is not generic, or ""."""
    return next((name for name in reversed(names) if not is_generic(name)), "")


def quantity_in(levels: Sequence[str]) -> str:
    """The level of a topic that names what is measured.

    >>> quantity_in(["attic", "sensor", "dust", "state"]), quantity_in(["home", "humidity", "attic"])
    ('dust', 'humidity')
    """
    last = last_telling(levels)
    if is_gauge(last) or is_counter(last):
        return last
    return next((level for level in reversed(levels[1:]) if _GAUGE.fullmatch(words(level))), last)
