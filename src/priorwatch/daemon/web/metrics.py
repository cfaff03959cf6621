"""The Prometheus metrics. They are read from the daemon's own counts at each scrape, and cost a reading nothing."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from priorwatch.daemon.web.daemon_view import DaemonView, names_by_state


class Counts(Collector):
    def __init__(self, daemon: DaemonView) -> None:
        self._daemon = daemon

    def collect(self) -> Iterator[Metric]:
        yield from self._of_daemon()
        yield from self._of_monitors()

    def _of_daemon(self) -> Iterator[Metric]:
        health = self._daemon.health
        for name, text, holds in (
            ("healthy", "1 while subscribed and able to save.", not health.problem()),
            ("subscribed", "1 while connected to the broker and subscribed.", not health.broker_problem),
            ("last_reload_successful", "0 after a reload that failed.", not health.reload_problem),
        ):
            yield GaugeMetricFamily(f"priorwatch_{name}", text, holds)
        for name, text, count in (
            ("connections", "Connections made to the broker.", health.connections),
            ("dropped_messages", "QoS 0 messages dropped under overload.", health.dropped),
            ("refused_messages", "Outgoing messages that the broker would not take.", health.refused),
        ):
            yield CounterMetricFamily(f"priorwatch_{name}", text, count)

    def _of_monitors(self) -> list[Metric]:
        readings = _counter("readings", "Readings judged.")
        skips = _counter("skips", "Messages or records with no reading in them.", "cause")
        rejections = _counter("rejections", "Messages or records that could not be read.")
        bad_clocks = _counter("bad_timestamps", "Readings whose time gave way to the time of arrival.")
        streams = GaugeMetricFamily("priorwatch_streams", "Streams in each state.", labels=["monitor", "state"])
        for name, monitor in self._daemon.engine.monitors.items():
            stats = monitor.stats
            readings.add_metric([name], stats.readings)
            rejections.add_metric([name], stats.rejections)
            bad_clocks.add_metric([name], stats.bad_clocks)
            for cause, count in stats.skips.items():
                skips.add_metric([name, cause], count)
            for state, names in names_by_state(monitor).items():
                streams.add_metric([name, state], len(names))
        return [readings, skips, rejections, bad_clocks, streams]


def _counter(name: str, text: str, *labels: str) -> CounterMetricFamily:
    return CounterMetricFamily(f"priorwatch_{name}", text, labels=["monitor", *labels])
