"""Holds private text for as long as the process runs, in neither memory nor a readable file.

Logs can be larger than memory, and compressed ones cannot be read from the middle. So each value
is encrypted into a nameless file, under a key that never leaves this process.
"""

import marshal
import tempfile
import threading
from array import array
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.ciphers.aead import AESGCM


class Spool:
    """A value or None for each of `size` rows. All are put before any is got."""

    def __init__(self, size: int, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._cipher = AESGCM(AESGCM.generate_key(256))
        self._starts, self._sizes = array("q", [0]) * size, array("q", [0]) * size
        self._end = 0
        self._reading = threading.Lock()

    def __contains__(self, row: int) -> bool:
        return self._sizes[row] > 0

    def put(self, row: int, value: Any) -> None:
        # No two values start at the same place, which makes the place a nonce.
        sealed = self._cipher.encrypt(self._end.to_bytes(12), marshal.dumps(value), None)
        self._starts[row], self._sizes[row] = self._end, len(sealed)
        self._end += self._file.write(sealed)

    def get(self, row: int) -> Any:
        if row not in self:
            return None
        start = self._starts[row]
        with self._reading:
            self._file.seek(start)
            sealed = self._file.read(self._sizes[row])
        return marshal.loads(self._cipher.decrypt(start.to_bytes(12), sealed, None))

    def close(self) -> None:
        self._file.close()
