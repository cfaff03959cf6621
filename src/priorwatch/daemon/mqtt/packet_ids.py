"""Noticing when a broker has sent more messages than its packet ids can tell apart."""


class PacketIds:
    """Those of one connection.

    Mosquitto 2.0.11 sends its whole queue, even beyond the 65,535 ids, and the client then shows the older message
    in place of the newer. From there on QoS 1 must be left unacknowledged, for the next connection.
    """

    def __init__(self) -> None:
        self.overrun = False
        self._seen = bytearray(65536)

    def overruns(self, mid: int, dup: bool) -> bool:
        """Whether an id has come again while it may still be in use, now or earlier."""
        if dup and self._seen[mid]:
            self.overrun = True
        self._seen[mid] = True
        return self.overrun
