"""The Prometheus metrics. No label names a person or a room, so the series are few and hold no personal data."""

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, disable_created_metrics

# From a command that needs no model to a slow local one.
SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
REGISTRY = CollectorRegistry()
HANDLING = Histogram(
    "remembot_handling_seconds",
    "From when an event leaves its queue to the end of its reply.",
    ["channel", "kind"],
    buckets=SECONDS,
    registry=REGISTRY,
)
HANDLING_FAILURES = Counter(
    "remembot_handling_failures", "Events that ended in an apology or no reply.", ["channel"], registry=REGISTRY
)
MODEL_CALLS = Histogram(
    "remembot_model_seconds", "Calls to a chat model.", ["provider", "outcome"], buckets=SECONDS, registry=REGISTRY
)
TOKENS = Counter("remembot_model_tokens", "Tokens in and out, for finished answers.", ["provider"], registry=REGISTRY)
LOG_LINES = Counter("remembot_log_lines", "Warnings and errors in the log.", ["level"], registry=REGISTRY)


disable_created_metrics()  # type: ignore[no-untyped-call]

ProcessCollector(registry=REGISTRY)
