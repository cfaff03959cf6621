"""What to give up when too much waits for the output broker."""

from collections.abc import Callable

from priorwatch.daemon.mqtt.inbox import weight
from priorwatch.daemon.mqtt.parcel import Parcel
from priorwatch.engine.messages import Message


def weight_of(parcels: list[Parcel]) -> int:
    return sum(weight(message) for parcel in parcels for message in parcel.unsent)


def thin(parcels: list[Parcel], excess: int) -> dict[Parcel, int]:
    """Drop this many bytes, the oldest first: QoS 0, then decisions and errors, then alarms that a later one replaces.

    The last retained message of each topic always stays. Return how many QoS 1 messages each parcel has lost.
    """
    last = {message.topic: message for parcel in parcels for message in parcel.retained}
    in_turn: list[Callable[[Message], bool]] = [
        lambda message: not message.qos,
        lambda message: not message.retain,
        lambda message: last[message.topic] is not message,
    ]
    lost: dict[Parcel, int] = {}
    for can_go in in_turn:
        for parcel in parcels:
            if excess <= 0:
                return lost
            dropped = parcel.drop(can_go)
            excess -= sum(map(weight, dropped))
            if promised := sum(message.qos for message in dropped):
                lost[parcel] = lost.get(parcel, 0) + promised
    return lost
