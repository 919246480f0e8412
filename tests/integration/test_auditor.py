"""An auditor with a read-only key, who then verifies in a shell with the server gone."""

import re
import shutil
import subprocess

import pytest

from tests.support.fates import with_fate
from tests.support.service import Server, running

pytestmark = pytest.mark.integration


def test_a_bundle_verifies_in_an_empty_folder_with_no_server(swaygate, tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYGATE_API_KEY", "auditor")
    codes = {"passing": 0, "revoked": 1}
    with running(Server(tmp_path / "server", read_keys="auditor")) as server:
        for fate, code in codes.items():
            one = (with_fate(server.registry, fate)["id"], "--server", server.url)
            refused = swaygate("certificates", "revoke", *one)
            assert refused.code == 4 and "read-only" in refused.err
            saved = swaygate("certificates", "bundle", *one, "--out", tmp_path / f"{fate}.zip")
            assert saved.code == code
    earlier = tmp_path / "earlier.zip"
    shutil.copy(tmp_path / "passing.zip", earlier)
    assert swaygate("certificates", "bundle", *one, "--out", earlier).code == 4
    assert not earlier.exists()

    for fate, code in codes.items():
        shutil.unpack_archive(tmp_path / f"{fate}.zip", tmp_path / fate)
        command = re.search("^    (.+)", (tmp_path / fate / "README.txt").read_text(), re.M)[1]
        run = subprocess.run(command, shell=True, cwd=tmp_path / fate, capture_output=True)
        assert run.returncode == code and b"VERIFIED" in run.stdout, run.stderr
