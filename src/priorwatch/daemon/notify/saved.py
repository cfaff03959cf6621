"""The agendas in the state file."""

import contextlib
import hashlib
from collections.abc import Iterable
from functools import lru_cache

import msgspec

from priorwatch.daemon.notify.agenda import Agenda
from priorwatch.daemon.notify.item import Item
from priorwatch.daemon.state.store import Store

_TABLE = """
CREATE TABLE IF NOT EXISTS notifications (
    destination TEXT NOT NULL, label TEXT NOT NULL, item BLOB NOT NULL, PRIMARY KEY (destination, label)
) WITHOUT ROWID
"""


@lru_cache(maxsize=1024)
def pseudonym(secret: str) -> str:
    """Name a URL or a recipient for the state file by a hash, which is short and slow so as not to give it away."""
    return hashlib.pbkdf2_hmac("sha256", secret.encode(errors="replace"), b"notify", 20_000, 4).hex()


class SavedAgendas:
    """Each agenda is filed under the pseudonym of its URL. The caller holds the transaction."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._database = store.database
        self._database.execute(_TABLE)

    def read(self, now: float) -> dict[str, Agenda]:
        """Times in the future become now, in case the clock has been set back."""
        agendas = {key: Agenda({}) for key in (self._store.fact("destinations") or "").split()}
        for destination, label, blob in self._database.execute("SELECT destination, label, item FROM notifications"):
            key = destination.partition("-")[0]  # Format 2 numbered the entries that have the same URL.
            with contextlib.suppress(msgspec.DecodeError):  # If its trouble still stands, it is sent again.
                item = msgspec.msgpack.decode(blob, type=Item).not_after(now)
                items = agendas.setdefault(key, Agenda({})).items
                if label not in items or item.known:
                    items[label] = item
        return agendas

    def rewrite(self, agendas: dict[str, Agenda]) -> None:
        """Keep these agendas, and no others."""
        self._database.execute("DELETE FROM notifications")
        self._store.set_fact("destinations", " ".join(agendas))
        for key, agenda in agendas.items():
            self.write(key, agenda, agenda.items)

    def write(self, key: str, agenda: Agenda, labels: Iterable[str]) -> None:
        execute = self._database.execute
        for label in labels:
            if item := agenda.items.get(label):
                execute("REPLACE INTO notifications VALUES (?, ?, ?)", (key, label, msgspec.msgpack.encode(item)))
            else:
                execute("DELETE FROM notifications WHERE destination = ? AND label = ?", (key, label))
