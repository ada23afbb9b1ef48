"""Prometheus metrics. Read from the database and Redis at each scrape, so all processes agree.

Every label value is one of a fixed set: none names a scope, a person or a record.
"""

from collections.abc import Iterator
from itertools import accumulate

from django.utils import timezone
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from reviewhub.jobs.latency import BOUNDS, latencies
from reviewhub.queries.deliveries import spent_this_month
from reviewhub.queries.metrics import journal_size, latest_audit, open_holds
from reviewhub.queries.workers import queue_statuses


def exposition() -> bytes:
    registry = CollectorRegistry()
    registry.register(_Installation())
    return generate_latest(registry)


class _Installation(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from _queues()
        yield from _holds()
        yield from _provider()
        yield from _journal()


def _by(label: str, name: str, meaning: str, values: dict[str, float]) -> Metric:
    gauge = GaugeMetricFamily(f"reviewhub_{name}", meaning, labels=[label])
    for each, value in values.items():
        gauge.add_metric([str(each)], value)
    return gauge


def _queues() -> Iterator[Metric]:
    queues = queue_statuses()
    yield _by(
        "queue",
        "queue_age_seconds",
        "How long the oldest due operation has waited for a worker.",
        {each.queue: each.longest_wait.total_seconds() for each in queues},
    )
    yield _by(
        "queue",
        "queue_waiting",
        "Due operations that no worker has taken.",
        {each.queue: each.waiting for each in queues},
    )
    yield _by(
        "queue",
        "queue_workers",
        "Live worker processes.",
        {each.queue: len(each.workers) for each in queues},
    )


def _holds() -> Iterator[Metric]:
    now = timezone.now()
    holds = open_holds(now)
    yield _by("reason", "holds", "Open holds.", {why: count for why, (count, _) in holds.items()})
    yield _by(
        "reason",
        "hold_age_seconds",
        "How long the oldest has been open.",
        {why: (now - since).total_seconds() for why, (_, since) in holds.items()},
    )


def _provider() -> Iterator[Metric]:
    yield GaugeMetricFamily(
        "reviewhub_month_spend_dollars",
        "Spend of all scopes this month, UTC, as the monthly caps count it.",
        spent_this_month(None, timezone.now()) / 100,
    )
    histogram = HistogramMetricFamily(
        "reviewhub_provider_request_seconds",
        "Requests to the provider, by all processes.",
        labels=["provider", "outcome"],
    )
    for labels, latency in sorted((latencies() or {}).items()):
        buckets = zip(map(floatToGoString, BOUNDS), accumulate(latency.calls), strict=True)
        histogram.add_metric(labels, list(buckets), latency.seconds)
    yield histogram


def _journal() -> Iterator[Metric]:
    yield CounterMetricFamily("reviewhub_journal_entries", "Journal entries.", journal_size())
    if audit := latest_audit():
        problems, finished_at = audit
        yield GaugeMetricFamily("reviewhub_audit_problems", "Found by the last audit.", problems)
        yield GaugeMetricFamily(
            "reviewhub_audit_timestamp_seconds",
            "When the last audit finished.",
            finished_at.timestamp(),
        )
