from swaygate_solver.errors import InvalidInput, SwaygateError


class NotVerified(SwaygateError):
    """A certificate does not show that its subject passed."""

    def __init__(self, step: str, reason: str) -> None:
        super().__init__(reason)
        self.step = step


class UnknownCertificate(InvalidInput):
    def __init__(self) -> None:
        super().__init__("no certificate has this id")


class KeyReused(InvalidInput):
    def __init__(self) -> None:
        super().__init__("was already used with another body", "Idempotency-Key")


class NotIssuer(InvalidInput):
    def __init__(self) -> None:
        super().__init__("only the key that asked for a certificate, or an admin key, may do this")
