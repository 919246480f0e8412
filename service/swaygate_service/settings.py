"""The operator's settings, from SWAYGATE_* variables. docs/operating.md lists them."""

from dataclasses import dataclass, field
from pathlib import Path

from swaygate_gate.home import path_setting, setting, swaygate_home
from swaygate_solver.errors import InvalidInput


def _keys(name: str) -> tuple[str, ...]:
    keys = tuple(filter(None, map(str.strip, (setting(name) or "").split(","))))
    if setting(name) and not keys:
        raise InvalidInput("is set but holds no key", f"SWAYGATE_{name}")
    if not all(key.isascii() and key.isprintable() for key in keys):
        raise InvalidInput("may hold only printable ASCII", f"SWAYGATE_{name}")
    return keys


@dataclass(frozen=True, kw_only=True)
class Settings:
    home: Path
    database_url: str | None = field(default=None, repr=False)
    api_keys: tuple[str, ...] = field(default=(), repr=False)
    admin_keys: tuple[str, ...] = field(default=(), repr=False)
    read_keys: tuple[str, ...] = field(default=(), repr=False)
    allow_open: bool = False
    signing_key_file: Path | None = None
    minimum_policy_file: Path | None = None
    judge: str | None = None
    judge_url: str | None = field(default=None, repr=False)
    rubrics: Path | None = None
    webhook_url: str | None = field(default=None, repr=False)
    webhook_secret: str | None = field(default=None, repr=False)
    rubric_set: str | None = None

    def __post_init__(self) -> None:
        if set(self.read_keys) & {*self.api_keys, *self.admin_keys}:
            cause = "holds a key that is also in SWAYGATE_API_KEYS or SWAYGATE_ADMIN_KEYS"
            raise InvalidInput(cause, "SWAYGATE_READ_KEYS")

    @property
    def keys(self) -> set[str]:
        """With none of any kind, the server is open."""
        return {*self.api_keys, *self.admin_keys, *self.read_keys}

    @classmethod
    def from_environment(cls) -> "Settings":
        return cls(
            home=swaygate_home(),
            database_url=setting("DATABASE_URL"),
            api_keys=_keys("API_KEYS"),
            admin_keys=_keys("ADMIN_KEYS"),
            read_keys=_keys("READ_KEYS"),
            allow_open=(setting("ALLOW_OPEN") or "").lower() in ("1", "true", "yes"),
            signing_key_file=path_setting("SIGNING_KEY_FILE"),
            minimum_policy_file=path_setting("MINIMUM_POLICY_FILE"),
            judge=setting("JUDGE"),
            judge_url=setting("JUDGE_URL"),
            rubrics=path_setting("RUBRICS"),
            rubric_set=setting("RUBRIC_SET"),
            webhook_url=setting("WEBHOOK_URL"),
            webhook_secret=setting("WEBHOOK_SECRET"),
        )
