"""The guard's own metrics, beside those of every request."""

from prometheus_client import Counter, Gauge

from swaygate_service.guard.session_log import SessionLog
from swaygate_service.guard.standing import Standing
from swaygate_service.web.observing import Metrics


class GuardMetrics(Metrics):
    def __init__(self, standing: Standing, log: SessionLog | None) -> None:
        super().__init__()

        def gauge(name: str, meaning: str) -> Gauge:
            return Gauge(f"swaygate_guard_{name}", meaning, registry=self.registry)

        def counter(name: str, meaning: str) -> Counter:
            return Counter(f"swaygate_guard_{name}", meaning, registry=self.registry)

        self.in_flight = gauge("calls_in_flight", "Open calls to the upstream.")
        self.upstream_failures = counter("upstream_failures", "Calls that got no whole answer.")
        self._calls = counter("calls", "Requests for a reply that went upstream.")
        self._resets = counter("resets", "Those of them in the first round after a reset.")
        gauge("period", "The rounds in a session.").set(standing.period)
        gauge("certificate_expiry_timestamp_seconds", "When it expires.").set(standing.expires)
        gauge("certificate_checked_timestamp_seconds", "When a check last answered.").set_function(
            lambda: standing.checked
        )
        gauge("certificate_valid", "1 while the certificate stands.").set_function(
            lambda: standing.lapse() is None
        )
        gauge("unlogged_calls", "Calls that the log has lost since the start.").set_function(
            lambda: log.lost if log else 0
        )

    def count(self, round: int | None, session: int | None) -> None:
        self._calls.inc()
        self._resets.inc(round == 1 and session != 1)
