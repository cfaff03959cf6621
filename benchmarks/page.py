"""The status page with 50,000 streams: how soon it answers, and how much throughput an open one costs."""

import contextlib
import http.client
import statistics
import threading
import time

from benchmarks.load import daemon, monitors, readings, stage, throughput

STREAMS = 50_000
ROUNDS = 7
SECONDS = 4.0
PATHS = (
    "/",
    "/status.json",
    "/status.json?page=2000",
    "/status.json?search=m/4",
    "/stream.json?stream=m/4",
    "/metrics",
    "/healthz",
)


def connect(port):
    """A connection that is kept open, as a browser's is."""
    return contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60))


def get(connection, path):
    """The seconds until the whole answer was read, and those that a page would then wait."""
    start = time.perf_counter()
    connection.request("GET", path)
    response = connection.getresponse()
    response.read()
    assert response.status == 200, f"{path}: {response.status}"
    return time.perf_counter() - start, max(1.0, float(response.getheader("Poll-After", "0")))


@contextlib.contextmanager
def asking(connection, paths):
    """Ask for these in turn, as often as an open page does. Yield the times that each path has taken."""
    times, done = {path: [] for path in paths}, threading.Event()

    def ask():
        wait = 0.0
        while not done.wait(wait):
            for path in paths:
                taken, wait = get(connection, path)
                times[path].append(taken)

    thread = threading.Thread(target=ask)
    thread.start()
    try:
        yield times
    finally:
        done.set()
        thread.join()


def main():
    messages = readings(STREAMS, 2 * STREAMS)
    with (
        stage() as (folder, broker),
        daemon(folder, broker, monitors()) as running,
        connect(running.port) as connection,
    ):
        running.ready()

        def rate(seconds=SECONDS, at_least=0):
            return throughput(broker.port, messages, 0, seconds, at_least)[0]

        rate(at_least=8 * STREAMS)
        idle = {path: [get(connection, path)[0] for _ in range(10)] for path in PATHS}
        polls = [get(connection, "/status.json") for _ in range(10)]
        share = statistics.median(taken / wait for taken, wait in polls)
        with asking(connection, PATHS) as loaded:
            rate(5 * SECONDS)
        print(f"{'Milliseconds':26}{'idle: median':>14}{'worst':>7}{'full load: median':>20}{'worst':>7}")
        for path in PATHS:
            figures = [1000 * pick(times[path]) for times in (idle, loaded) for pick in (statistics.median, max)]
            print("{:26}{:14.0f}{:7.0f}{:20.0f}{:7.0f}".format(path, *figures))

        closed, opened = [], []
        for _ in range(ROUNDS):
            closed.append(rate())
            with asking(connection, ["/status.json"]):
                opened.append(rate())
        for name, rates in (("no page", closed), ("an open page", opened)):
            print(f"Readings a second with {name}: {statistics.median(rates):,.0f}", end=" ")
            print(f"({min(rates):,.0f} to {max(rates):,.0f})")
        cost = 1 - statistics.median(opened) / statistics.median(closed)
        print(f"An open page costs {cost:.1%} of throughput; its requests take {share:.1%} of the daemon's time")


if __name__ == "__main__":
    main()
