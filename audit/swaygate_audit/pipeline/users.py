"""Keyed hashes of user ids. The key stays out of the results, so they cannot be matched to ids."""

import hmac
import os
import secrets

from swaygate_gate.home import secret_made_once, swaygate_home
from swaygate_solver.errors import InvalidInput

KEY_VARIABLE = "SWAYGATE_USER_KEY"
SHORTEST_KEY = 16


def user_key() -> bytes:
    path = swaygate_home() / "user.key"
    given = os.fsencode(os.environ.get(KEY_VARIABLE, ""))
    key = (given or secret_made_once(path, secrets.token_hex(32).encode())).strip()
    if len(key) < SHORTEST_KEY:
        place = KEY_VARIABLE if given else str(path)
        raise InvalidInput(f"must hold at least {SHORTEST_KEY} random characters", place)
    return key


def keyed_hash(key: bytes, text: str) -> str:
    return hmac.digest(key, text.encode(errors="surrogatepass"), "sha256")[:16].hex()
