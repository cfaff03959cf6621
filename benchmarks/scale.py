"""Many streams: memory, rate and restart. Then latency, and the bytes written for each reading."""

import statistics
import time

from benchmarks import load
from priorwatch.config.load import load as load_config
from priorwatch.daemon.health import Health
from priorwatch.daemon.mqtt.outbox import Outbox
from priorwatch.daemon.state.file import open_state
from priorwatch.daemon.state.ledger import Ledger
from priorwatch.engine.events import Detail
from priorwatch.engine.messages import Message
from tests.rig.processes import until
from tests.rig.wire import Publisher, Subscriber


def teach(daemon, streams):
    """Give it a state file whose streams are past learning, which through a broker would take minutes."""
    config, payloads = load_config(daemon.config), [payload for _, payload in load.readings(1, 10_007)]
    with open_state(daemon.state) as store:
        ledger, now = Ledger(store, Outbox(Health()), config, time.time()), time.time()
        ledger.engine.want(Detail(readings=False))
        for i in range(120 * streams):
            ledger.engine.receive(Message(f"bench/s/{i % streams}", payloads[i % 10_007], time=now))
        ledger.engine.take_events()  # A daemon that has run this long has nothing left in its outbox.
        ledger.commit(checkpoint=True)


def seconds_to_start(daemon):
    """Until it is healthy, by the clock and in CPU time."""
    start = time.perf_counter()
    daemon.start().ready()
    return f"{time.perf_counter() - start:.1f} s ({daemon.cpu_seconds():.1f} s of CPU)"


def with_streams(streams):
    with load.stage() as (folder, broker):
        daemon = load.daemon(folder, broker, load.monitors())
        teach(daemon, streams)
        try:
            clean = seconds_to_start(daemon)
            load.wait_until_answering(broker.port, daemon)
            messages = load.readings(streams, max(100_000, 3 * streams + 1))
            rate, _ = load.throughput(broker.port, messages, qos=0, seconds=45)  # Long enough for several checkpoints.
            memory = daemon.megabytes(peak=True)
            daemon.kill()
            crash = seconds_to_start(daemon)
        finally:
            daemon.kill()
    print(f"{streams:,} streams: {rate:,.0f} readings/s, {memory:.0f} MB at most, ", end="")
    print(f"restart {clean}, or {crash} after kill -9 at full load", flush=True)
    return rate, memory


class Stopwatch(Subscriber):
    def __init__(self, port):
        self.times = []
        super().__init__(port, "priorwatch/decision/m/#", qos=0)

    def message(self, topic, payload):
        self.times.append(time.perf_counter())


def paced(qos, per_second, seconds):
    with (
        load.stage("set_tcp_nodelay true") as (folder, broker),
        load.daemon(folder, broker, load.monitors()) as daemon,
        Publisher(broker.port) as publisher,
    ):
        load.wait_until_answering(broker.port, daemon)
        load.throughput(broker.port, load.readings(100, 20_000), qos, seconds=0, at_least=20_000)
        with Stopwatch(broker.port) as stopwatch:
            before, sent, start = daemon.measure("io", "write_bytes"), [], time.perf_counter()
            for i, message in enumerate(load.readings(100, per_second * seconds, seed=2)):
                time.sleep(max(0.0, start + i / per_second - time.perf_counter()))
                sent.append(time.perf_counter())
                publisher.send(load.encode([message], qos))
            until(lambda: len(stopwatch.times) == len(sent))
            written = (daemon.measure("io", "write_bytes") - before) / len(sent)
    delays = statistics.quantiles([1000 * (b - a) for a, b in zip(sent, stopwatch.times, strict=True)], n=100)
    print(f"{per_second:,}/s at QoS {qos}: median {delays[49]:.2f} ms, p99 {delays[98]:.2f} ms, ", end="")
    print(f"{written:,.0f} bytes written a reading", flush=True)


def main():
    (few_rate, few_memory), (rate, memory) = with_streams(100), with_streams(50_000)
    print(f"{1024 * (memory - few_memory) / 49_900:.1f} KB a stream, {rate / few_rate:.2f} of the rate")
    for per_second in (1000, 10):
        for qos in (0, 1):
            paced(qos, per_second, seconds=10)


if __name__ == "__main__":
    main()
