"""Whether the certificate that the guard enforces still stands."""

import asyncio
import time
from collections.abc import Callable
from typing import Final

from anyio import to_thread

from swaygate_gate.certificates.errors import NotVerified
from swaygate_gate.certificates.schemas import Verification
from swaygate_gate.certificates.statement import moment
from swaygate_gate.guard.sessions import period_of
from swaygate_service.web.observing import log
from swaygate_solver.errors import SwaygateError

UNCONFIRMED_CHECKS: Final = 15


class Standing:
    """Raises NotVerified unless the certificate verifies now."""

    def __init__(self, verify: Callable[[], Verification], clock: Callable[[], float] = time.time):
        self._verify, self._clock = verify, clock
        self.certificate = certificate = verify()
        if not (certificate.valid and certificate.expires_at):
            raise NotVerified(str(certificate.failed_step), certificate.summary)
        self.period = period_of(certificate)
        self.expires = moment(certificate.expires_at).timestamp()
        self.checked = clock()
        self._failure: str | None = None
        self._unanswered = 0
        self._reported: str | None = None

    def lapse(self) -> str | None:
        """Why it no longer stands, if it does not. Each change is logged once."""
        reason = self._failure
        if reason is None and self._clock() >= self.expires:
            reason = f"it expired at {self.certificate.expires_at}"
        if reason is None and self._unanswered >= UNCONFIRMED_CHECKS:
            reason = f"it could not be checked {UNCONFIRMED_CHECKS} times in a row"
        if reason != self._reported:
            self._reported = reason
            fields = {"certificate": self.certificate.id, "reason": reason}
            message = "the certificate has lapsed" if reason else "the certificate stands again"
            log.warning(message, extra={"fields": fields})
        return reason

    async def check(self) -> None:
        try:
            result = await to_thread.run_sync(self._verify, abandon_on_cancel=True)
        except Exception as error:  # whatever it is, the next check must still come
            self._unanswered += 1
            reason = str(error) if isinstance(error, SwaygateError) else type(error).__name__
            log.warning(
                "the certificate could not be checked", extra={"fields": {"reason": reason}}
            )
        else:
            self._failure = None if result.valid else result.summary
            self._unanswered, self.checked = 0, self._clock()
        self.lapse()

    async def watch(self, seconds: float) -> None:
        while True:
            await asyncio.sleep(seconds)
            await self.check()
