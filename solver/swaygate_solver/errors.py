"""The errors that Swaygate raises on purpose. No message holds conversation text or a secret."""


class SwaygateError(Exception):
    """An error whose message is fit to show to the user."""


class InvalidInput(SwaygateError, ValueError):
    """The caller must change something: exit 2, or a 4xx answer."""

    def __init__(self, cause: str, field: str | None = None) -> None:
        super().__init__(cause, field)
        self.cause = cause
        self.field = field

    def __str__(self) -> str:
        return f"{self.field}: {self.cause}" if self.field else self.cause

    def within(self, parent: str) -> "InvalidInput":
        """The same error, with its field named from `parent` down."""
        return InvalidInput(self.cause, f"{parent}.{self.field}" if self.field else parent)


class InvalidArgument(InvalidInput):
    """`field` is a parameter of the Python API. The command shows the flag of that name."""


class Unavailable(SwaygateError):
    """A server, judge, model or database could not be used: exit 4, or a 503 answer."""
