"""The Prometheus metrics. They are read from the daemon's own counts at each scrape, and cost a reading nothing."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

from priorwatch.daemon.web.parts import Parts
from priorwatch.engine.output.listing import ANNOUNCED_STATES, announced_state


def scrape(parts: Parts, accept: str) -> tuple[bytes, str]:
    """The metrics in a format that this Accept header allows, and its content type."""
    registry = CollectorRegistry()
    registry.register(Counts(parts))
    ProcessCollector(namespace="priorwatch", registry=registry)
    encode, content_type = choose_encoder(accept)
    return encode(registry), content_type


class Counts(Collector):
    def __init__(self, parts: Parts) -> None:
        self._service = parts.service
        self._notifier = parts.notifier

    def collect(self) -> Iterator[Metric]:
        yield from self._of_daemon()
        yield from self._of_monitors()
        yield from self._of_notifications()

    def _of_daemon(self) -> Iterator[Metric]:
        health = self._service.health
        for name, text, holds in (
            ("healthy", "1 while it is judging and its alarms are getting out.", not health.problem()),
            ("subscribed", "1 while connected to the broker and subscribed.", not health.broker_problem),
            ("last_reload_successful", "0 after a reload that failed.", not health.reload_problem),
            ("delivering", "0 while alarms are not getting out.", not health.publishing_problem()),
            (
                "broker_limits",
                "Things that the daemon needs and the broker does not offer.",
                len(health.limits + health.output_limits),
            ),
        ):
            yield GaugeMetricFamily(f"priorwatch_{name}", text, holds)
        for name, text, count in (
            ("connections", "Connections made to the broker.", health.connections),
            ("dropped_messages", "QoS 0 messages dropped under overload.", health.dropped),
            ("refused_messages", "Outgoing messages that the broker would not take.", health.refused),
            ("given_up_messages", "QoS 1 outputs dropped as too many waited for the output broker.", health.given_up),
            ("losses", "Times that readings were found to be lost, or possibly lost.", health.losses),
        ):
            yield CounterMetricFamily(f"priorwatch_{name}", text, count)

    def _of_monitors(self) -> list[Metric]:
        readings = _counter("readings", "Readings judged.")
        skips = _counter("skips", "Messages or records with no reading in them.", "cause")
        rejections = _counter("rejections", "Messages or records that could not be read.")
        bad_clocks = _counter("bad_timestamps", "Readings whose time gave way to the time of arrival.")
        streams = GaugeMetricFamily("priorwatch_streams", "Streams in each state.", labels=["monitor", "state"])
        for name, monitor in self._service.engine.monitors.items():
            stats = monitor.stats
            readings.add_metric([name], stats.readings)
            rejections.add_metric([name], stats.rejections)
            bad_clocks.add_metric([name], stats.bad_clocks)
            for cause, count in stats.skips.items():
                skips.add_metric([name, cause], count)
            states = Counter(map(announced_state, monitor.streams.values()))
            for state in ANNOUNCED_STATES:
                streams.add_metric([name, state], states[state])
        return [readings, skips, rejections, bad_clocks, streams]

    def _of_notifications(self) -> list[Metric]:
        labels = ["destination"]
        sent = CounterMetricFamily("priorwatch_notifications", "Notifications that arrived.", labels=labels)
        failures = CounterMetricFamily("priorwatch_notification_failures", "Tries that failed.", labels=labels)
        failing = GaugeMetricFamily("priorwatch_notifications_failing", "1 if the last try failed.", labels=labels)
        for courier in self._notifier.couriers.values():
            sent.add_metric([str(courier.index)], courier.sent)
            failures.add_metric([str(courier.index)], courier.failures)
            failing.add_metric([str(courier.index)], bool(courier.problem))
        return [sent, failures, failing]


def _counter(name: str, text: str, *labels: str) -> CounterMetricFamily:
    return CounterMetricFamily(f"priorwatch_{name}", text, labels=["monitor", *labels])
