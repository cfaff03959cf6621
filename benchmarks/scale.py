"""Many streams: memory, rate and restart. Then latency, and the bytes written for each reading."""

import statistics
import time

from benchmarks import load, settled
from tests.rig.processes import until
from tests.rig.wire import Publisher, Subscriber

FEW, MANY = 100, 50_000


def with_streams(streams, seconds):
    found = settled.measure(streams, seconds)
    print(f"{streams:,} streams: {found.rate:,.0f} readings/s, {found.bytes_a_reading:,.0f} bytes written a reading")
    print(f"  {found.megabytes_at_rest:.0f} MB at rest, {found.megabytes:.0f} MB at most")
    print(
        f"  restart {found.restart:.1f} s, or {found.restart_after_crash:.1f} s after kill -9 at full load", flush=True
    )
    return found


def many_beside_few():
    """The few are timed before and after the many, since a machine's speed drifts."""
    before = with_streams(FEW, seconds=30)
    many = with_streams(MANY, seconds=90)  # Long enough for several checkpoints.
    after = with_streams(FEW, seconds=30)
    at_rest = 1024 * (many.megabytes_at_rest - after.megabytes_at_rest) / (MANY - FEW)
    at_most = 1024 * (many.megabytes - after.megabytes) / (MANY - FEW)
    share = many.rate / statistics.mean([before.rate, after.rate])
    print(f"{at_rest:.1f} KB a stream at rest, {at_most:.1f} KB at most, {share:.2f} of the rate")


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
    many_beside_few()
    for per_second in (1000, 10):
        for qos in (0, 1):
            paced(qos, per_second, seconds=10)


if __name__ == "__main__":
    main()
