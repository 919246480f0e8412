"""Certificates for a guard."""

from pathlib import Path
from typing import NamedTuple

import pytest

import swaygate
from tests.support.deployments import request


class Signed(NamedTuple):
    envelope: Path
    key: Path

    def verified(self):
        return swaygate.verify(self.envelope, keys=[self.key])


def certify(folder, protocol=None, **more):
    """A signed pass, by default for a reset every 3 rounds."""
    signed = Signed(folder / "signed.json", folder / "public.pem")
    body = request(protocol or {"kind": "reset", "period": 3}, subject={"name": "chat"}, **more)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SWAYGATE_HOME", str(folder / "signer"))
        swaygate.check(body, out=signed.envelope)
        signed.key.write_text(swaygate.public_keys(local=True)[0])
    return signed
