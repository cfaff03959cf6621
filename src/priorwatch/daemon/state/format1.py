"""Reading state format 1, and migrating it. Nothing else knows that format.

It saved each stream as a bare run of numbers and a run of texts, whose meaning depended on the monitor's settings.
So a stream can be converted only once those are known. The streams of a monitor that had been removed from the
config wait as they are, under an identity that no rule has, in case the monitor comes back.
"""

import hashlib
import math
import struct
from array import array
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

import orjson

from priorwatch.config.load import settings_from_rules
from priorwatch.config.monitor import MonitorSettings
from priorwatch.config.settings import Settings
from priorwatch.core.state import BadState, Layouts, Writer, numpy_array
from priorwatch.daemon.state.packing import pack_integers, pack_messages, seal, unseal
from priorwatch.daemon.state.store import Store
from priorwatch.engine.messages import Message
from priorwatch.engine.rule import PASSING

WAITING = "format 1: "
_MESSAGE_HEAD = struct.Struct("<dIHB??")


def migrate(store: Store) -> None:
    """Make a file of format 1 into one of format 2, in one transaction."""
    execute = store.database.execute
    with store.transaction():
        execute("CREATE TABLE layouts (id INTEGER PRIMARY KEY, layouts BLOB NOT NULL)")
        execute("ALTER TABLE streams ADD COLUMN layouts INTEGER")
        execute("UPDATE monitors SET identity = ? || identity", (WAITING,))
        for row, messages, receipts in execute("SELECT id, messages, receipts FROM journal").fetchall():
            step = pack_messages(_messages(messages)), pack_integers(array("Q", unseal(receipts))), row
            execute("UPDATE journal SET messages = ?, receipts = ? WHERE id = ?", step)
        for row, messages in execute("SELECT id, messages FROM outbox").fetchall():
            execute("UPDATE outbox SET messages = ? WHERE id = ?", (pack_messages(_messages(messages)), row))
        if rules := store.fact("rules"):
            convert_streams(store, settings_from_rules(rules))
        execute("PRAGMA user_version = 2")


def convert_streams(store: Store, settings: Settings) -> None:
    """Within a transaction, convert whatever streams of format 1 these monitors have."""
    execute, dump = store.database.execute, Writer().dump
    for number, name, identity in execute("SELECT id, name, identity FROM monitors").fetchall():
        monitor = settings.monitors.get(name)
        if monitor is None or not identity.startswith(WAITING) or identity != WAITING + _identity(monitor):
            continue
        if not execute(
            "UPDATE OR IGNORE monitors SET identity = ? WHERE id = ?", (monitor.identity(), number)
        ).rowcount:
            continue  # It has run since, and has newer streams.
        layouts: Layouts = {}
        for (row,) in execute("SELECT rowid FROM streams WHERE monitor = ?", (number,)).fetchall():
            [(blob,)] = execute("SELECT state FROM streams WHERE rowid = ?", (row,))
            stream = _StreamReader(unseal(blob), monitor, layouts).whole()
            execute("UPDATE streams SET state = ? WHERE rowid = ?", (seal(dump(stream)), row))
        execute("UPDATE streams SET layouts = ? WHERE monitor = ?", (store.add_layouts(layouts), number))


def _identity(monitor: MonitorSettings) -> str:
    sources = [[source.topic, source.value, source.rate] for source in monitor.sources()]
    model = monitor.model.model_dump(exclude_defaults=True) | {"kind": monitor.model.kind}
    described = orjson.dumps([sources, model, monitor.test.kind], option=orjson.OPT_SORT_KEYS)
    return hashlib.sha256(described).hexdigest()[:16]


def _messages(blob: bytes) -> list[Message]:
    content, messages, end = unseal(blob), [], 0
    while end < len(content):
        time, payload_size, topic_size, qos, retain, delayed = _MESSAGE_HEAD.unpack_from(content, end)
        start = end + _MESSAGE_HEAD.size
        middle = start + topic_size
        end = middle + payload_size
        messages.append(Message(content[start:middle].decode(), content[middle:end], qos, retain, time, delayed))
    return messages


class _StreamReader:
    """Gives version 1 of each component. Every method reads its fields in the order in which they were saved."""

    def __init__(self, blob: bytes, monitor: MonitorSettings, layouts: Layouts) -> None:
        (size,) = struct.unpack_from("<I", blob)
        self._numbers: Iterator[float] = iter(struct.unpack_from(f"<{size}d", blob, 4))
        self._texts = iter(blob[4 + 8 * size :].decode().split("\0"))
        self._monitor = monitor
        self._layouts = layouts
        self._channels = len(monitor.channel_names())

    def whole(self) -> Any:
        try:
            stream = self._watched_stream()
        except StopIteration:
            raise BadState("a stream of format 1 is shorter than its monitor needs") from None
        if next(self._numbers, None) is not None:
            raise BadState("a stream of format 1 is longer than its monitor needs")
        return stream

    def _part(self, kind: str, /, **fields: Any) -> Any:
        self._layouts[kind] = 1, list(fields)
        return {"": [kind, *fields.values()]}

    def _number(self) -> float:
        return next(self._numbers)

    def _count(self) -> int:
        return int(self._number())

    def _flag(self) -> bool:
        return self._number() != 0.0

    def _floats(self, names: str) -> dict[str, float]:
        return {name: self._number() for name in names.split()}

    def _several(self, read: Callable[[], Any]) -> list[Any]:
        return [read() for _ in range(self._count())]

    def _list(self) -> list[float]:
        return self._several(self._number)

    def _values(self) -> list[float | None]:
        return [None if math.isnan(number) else number for number in self._list()]

    def _array(self, *rest: int) -> Any:
        """An array whose shape ends in `rest`."""
        return numpy_array([-1, *rest], array("d", self._list()).tobytes())

    def _watched_stream(self) -> Any:
        inputs = [self._input() for _ in self._monitor.sources()]
        assembly = None
        if self._monitor.model.reads_vector:
            assembly = self._part("assembly", values=self._values(), waited=self._flag())
        h1, published, payload = self._flag(), self._number(), next(self._texts)
        values, time, [p_h1], lag = self._values(), self._number(), self._values(), self._number()
        reason, state, quiet = next(self._texts), next(self._texts), self._flag()
        seq = self._count()
        maths = self._part("stream", seq=seq, model=self._model(), test=self._test(), alarm=self._alarm())
        last = self._part("last reading", values=values, time=time, h1=h1, p_h1=p_h1, cause=reason)
        clock = self._part("stream clock", time=time if values else math.nan, lag=lag)
        status = self._status(orjson.loads(payload), quiet, reason) if state else None
        return self._part(
            "watched stream",
            intake=self._part("intake", inputs=inputs, assembly=assembly, heard=min(seq, PASSING)),
            judge=self._part("judge", maths=maths, last=last, clock=clock, h1=h1, published=published),
            life=self._part("life cycle", status=status),
        )

    def _status(self, message: dict[str, Any], quiet: bool, cause: str) -> Any:
        kept = {key: message[key] for key in ("state", "seq", "value", "p_h1", "reason", "message")}
        time = datetime.fromisoformat(message["time"]).timestamp()
        return self._part(
            "status", quiet=quiet, time=time, **kept, since=time, cause=cause if kept["state"] == "alarm" else None
        )

    def _input(self) -> Any:
        silence = self._part(
            "silence",
            heard=self._number(),
            ever_heard=self._flag(),
            silent=self._flag(),
            **self._floats("gap longest gaps"),
        )
        topic, values, times = next(self._texts) or None, self._values(), self._floats("time stamp late_since")
        counts = self._values()
        pairs = zip(counts[::2], counts[1::2], strict=True)
        counters = [self._part("counter", count=count, time=time or 0.0) for count, time in pairs]
        return self._part("input", silence=silence, topic=topic, values=values, counters=counters, **times)

    def _alarm(self) -> Any:
        on, tripped, at, standing = self._flag(), self._flag(), self._number(), self._flag()
        return self._part("alarm", on=on, tripped=tripped, tripped_at=at, standing=standing, regret=self._number())

    def _model(self) -> Any:
        model = self._monitor.model
        tracks = model.tracking is not None
        if model.kind == "linear":
            return self._linear(len(model.matrix[0]), tracks)
        if model.kind == "multivariate":
            return self._multivariate(tracks)
        if model.kind != "difference":
            return self._tracking(model.kind) if tracks else self._part(model.kind, belief=self._belief())
        if tracks:
            return self._part("paired difference", tracking=self._tracking("mean" if model.sd else "normal"))
        return self._part("difference", n=self._count(), samples=[self._belief(), self._belief()])

    def _belief(self) -> Any:
        return self._part("belief", **self._floats("mean weight variance dof"), n=self._count())

    def _tracking(self, kind: str) -> Any:
        return self._part(
            "tracking",
            model=self._part(kind, belief=self._belief()),
            first=self._list(),
            runs=self._several(lambda: self._part("run", probability=self._number(), belief=self._belief())),
            noise=self._part("noise", **self._floats("variance count latest before x calm largest")),
            **self._floats("drift lag strayed"),
            since_wild=self._count(),
            impacts=self._flag(),
        )

    def _intervention(self) -> Any:
        return self._part("intervention", averages=self._array(self._channels), wild=self._several(self._count))

    def _linear(self, unknowns: int, tracks: bool) -> Any:
        fields = {"n": self._count(), "mean": self._array(), "known": self._array(unknowns + 1), "proper": self._flag()}
        if tracks:
            fields |= {"intervention": self._intervention(), "undrifted": self._count()}
        return self._part("linear", **fields)

    def _multivariate(self, tracks: bool) -> Any:
        size = self._channels
        fields = {"n": self._count(), "mean": self._array(), **self._floats("weight dof")}
        if not tracks:
            return self._part("multivariate", **fields, scatter=self._array(size))
        noise = {"scatter": self._array(size), "dof": self._number()}
        noise |= {"closed": self._array(size), "closed_dof": self._number(), "level": self._array()}
        block = array("d", self._list())
        rows = [numpy_array([size], block[i : i + size].tobytes()) for i in range(0, len(block), size)]
        fields["noise"] = self._part("noise covariance", **noise, readings=rows)
        return self._part("multivariate", **fields, intervention=self._intervention())

    def _test(self) -> Any:
        kind, model = self._monitor.test.kind, self._monitor.model
        if kind == "limit":
            return self._part("limit", high=self._flag())
        if model.kind == "difference":
            return self._part("on difference", waiting=self._list(), log_odds=self._number(), test=self._scalar_test())
        return self._vector_anomaly() if kind == "anomaly" and model.reads_vector else self._scalar_test()

    def _scalar_test(self) -> Any:
        if self._monitor.test.kind == "states":
            return self._part("states", previous=self._number())
        return self._part(
            "anomaly",
            baseline=self._baseline(),
            seen=self._count(),
            first=self._list(),
            **self._floats("alarm_readings alarm_start alarm_seconds former_low former_high"),
            returns=self._count(),
        )

    def _baseline(self) -> Any:
        trace = self._floats("value median tamed step jitter repeats elapsed count time usual_gap")
        trace |= self._floats("value_before step_before finest finest_seen")
        cycle = {"usual": self._number(), "means": array("d", self._list())}
        cycle |= self._floats("hours_seen hour count mean")
        two_sided = {"reading": 1, "step": 0, "fast": 1, "slow": 1, "hourly": 1, "noise": 0, "run": 0}
        return self._part(
            "baseline",
            trace=self._part("trace", **trace),
            cycle=self._part("daily cycle", **cycle),
            **{name: self._view(bool(both)) for name, both in two_sided.items()},
            **self._floats("lowest rest age block_readings block_seconds"),
        )

    def _view(self, two_sided: bool) -> Any:
        moments = self._floats("value count mean variance blocks")
        return self._part("view", **moments, high=self._peak(), low=self._peak() if two_sided else None)

    def _peak(self) -> Any:
        return self._part("peak", **self._floats("top mean scale record variance surprise"))

    def _vector_anomaly(self) -> Any:
        size, history = self._channels, self._vector_history()
        lists = {name: self._list() for name in ("excesses", "spikes", "shifts")}
        return self._part(
            "vector anomaly",
            history=history,
            views=self._part("vector views", **lists, whitened=self._array(size), tamed=self._array(size)),
            errors=self._array(),
            distance=self._number(),
            worst=self._count(),
            time=self._number(),
            spiked=self._flag(),
            alarm_readings=self._count(),
            alarm_seconds=self._number(),
        )

    def _vector_history(self) -> Any:
        size = self._channels
        baseline = {**self._floats("weight age"), "mean": self._array(), "covs": self._array(size, size)}
        baseline |= {name: self._array() for name in ("resolution", "side", "crossings")}
        bounds = {name: self._list() for name in ("limits", "peaks", "squares")}
        return self._part(
            "vector history",
            baseline=self._part("vector baseline", **baseline),
            bounds=self._part("vector bounds", **bounds, stretches=self._number()),
            yardstick=self._part("yardstick", mean=self._array(), whiteners=self._array(size, size)),
            waiting=self._part("yardstick", mean=self._array(), whiteners=self._array(size, size)),
            recent=self._array(size),
            news=self._number(),
            **{name: self._count() for name in ("count", "usable", "fresh")},
            fresh_seconds=self._number(),
            waited=self._count(),
            stretch_start=self._number(),
        )
