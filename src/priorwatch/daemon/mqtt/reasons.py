"""What the reason codes of MQTT mean, and what a broker says that it offers."""

from dataclasses import dataclass

SESSION_EXPIRY = 30 * 86400
"""The seconds for which a broker is asked to keep the session."""

VERSION_REFUSED = (1, 0x84)
LOGIN_REFUSED = (4, 5, 0x86, 0x87, 0x8C)
NOT_AUTHORIZED = 0x87
TAKEN_OVER = 0x8E
NO_RETAIN = 0x9A
NO_QOS = 0x9B
THROTTLED = (0x89, 0x96, 0x97)
BAD_MESSAGE = (0x90, 0x95, 0x99)
"""These blame the one message, whose topic and size a sensor may have chosen."""

_WORDS = {
    1: "it does not speak this version of MQTT",
    2: "it does not accept the client id",
    3: "it is unavailable",
    0x84: "it does not speak this version of MQTT",
    0x85: "it does not accept the client id",
    NOT_AUTHORIZED: "not authorized; check its ACLs",
    0x88: "it is unavailable",
    0x89: "it is busy",
    0x8A: "this client is banned",
    0x8B: "it is shutting down",
    0x8D: "it heard nothing from us for too long",
    0x8F: "it does not accept a topic filter",
    0x90: "it does not accept the topic",
    0x95: "a message is too large for it",
    0x96: "messages come too fast for it",
    0x97: "a quota is exceeded",
    0x98: "its administrator ended the connection",
    NO_RETAIN: "it does not retain messages",
    NO_QOS: "it does not offer QoS 1",
    0x9C: "it wants us to use another server",
    0x9D: "it has moved to another server",
    0x9F: "connections come too fast for it",
    0xA2: "it does not offer wildcards",
}


def in_words(code: int) -> str:
    """
    >>> in_words(0x97), in_words(0x80)
    ('a quota is exceeded (reason code 0x97)', 'reason code 0x80')
    """
    return f"{_WORDS[code]} (reason code {code:#x})" if code in _WORDS else f"reason code {code:#x}"


@dataclass
class Offer:
    """Only MQTT 5 lets a broker say that it offers less than this."""

    retains: bool = True
    qos: int = 1
    wildcards: bool = True
    session_seconds: int = SESSION_EXPIRY

    def limits(self, broker: str = "the broker", reads: bool = True, publishes: bool = True) -> list[str]:
        """What is missing for what we do there, and what that costs."""
        limits = []
        if publishes and not self.retains:
            limits.append(f"{broker} retains nothing, so whoever subscribes later sees no alarm until it changes")
        if not self.qos:
            what = " and ".join(["readings"] * reads + ["alarms"] * publishes)
            limits.append(f"{broker} offers only QoS 0, so {what} can be lost unnoticed")
        if publishes and not self.wildcards:
            limits.append(f"{broker} offers no wildcards, so commands cannot be sent through it")
        if reads and self.session_seconds < SESSION_EXPIRY:
            kept = f"{self.session_seconds / 3600:g} h" if self.session_seconds >= 3600 else f"{self.session_seconds} s"
            limits.append(f"{broker} keeps a session for only {kept}, so a longer outage loses readings")
        return limits
