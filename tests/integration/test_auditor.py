"""An auditor with a read-only key, who reads, prints and verifies with the server gone."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from swaygate._bundle import bundle
from tests.support.browser import SCREENSHOTS, look
from tests.support.bundles import MARKUP, watched
from tests.support.fates import with_fate
from tests.support.replaying import CURRENT, ORDINARY, RISKY, App, limit, policy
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


@pytest.fixture
def read(swaygate, browser, server, tmp_path, monkeypatch):
    """The page's text, once it has been seen to fit a phone, a desk and a sheet of A4."""
    monkeypatch.setenv("SWAYGATE_API_KEY", "page-key")

    def read(certificate, name):
        out, requests = tmp_path / f"{name}.zip", []
        swaygate("certificates", "bundle", certificate, "--server", server.url, "--out", out)
        shutil.unpack_archive(out, tmp_path / name)
        with browser.new_page() as page:
            page.on("request", lambda request: requests.append(request.url))
            page.goto(address := (tmp_path / name / "certificate.html").as_uri())
            for width, media in ((375, "screen"), (1280, "screen"), (718, "print")):
                page.set_viewport_size({"width": width, "height": 900})
                page.emulate_media(media=media)
                look(page, f"bundle-{name}-{width}")
            tables = "[...document.querySelectorAll('.scroll')]"
            assert page.evaluate(f"{tables}.every(each => each.scrollWidth <= each.clientWidth)")
            page.pdf(path=Path(SCREENSHOTS or tmp_path) / f"bundle-{name}.pdf", format="A4")
            assert requests == [address] and not page.locator("script, img, details").count()
            return " ".join(page.inner_text("main").split())

    return read


def test_the_page_of_a_model_alone_and_of_one_revoked(read, server):
    assert "Passing as of" in read(with_fate(server.registry, "passing")["id"], "model")
    revoked = read(with_fate(server.registry, "revoked")["id"], "revoked")
    assert revoked.index("Revoked as of") < revoked.index("Withdrawn.") < revoked.index("Passed: ")


def test_the_page_has_every_page_of_the_monitors_history(read, server, monkeypatch):
    monkeypatch.setattr(bundle, "_PAGE", 4)
    text = read(watched(server.registry)["id"], "traffic")
    assert "Of 6 reports" in text and "Warning: " in text and f"Mira {MARKUP}" in text


def test_a_replays_page_holds_no_conversation(read, swaygate, saved, server, tmp_path):
    with App(tmp_path) as app:
        app.replay("You are zq7Mira. bad=1", pairs=200)
        words = "--report", app.out, "--release", tmp_path / "candidate.yaml"
    file, signed = saved("policy.json", policy(limit(max_increase=0.1))), tmp_path / "signed.json"
    assert swaygate("check", file, *words, "--server", server.url, "--out", signed).code == 0
    text = read(signed, "replay")
    for shown in ("200 pairs", "10 points", "set 3, unchanged", "Severe cases caught"):
        assert shown in text
    assert "this release 200 not counted not counted 0 0" in text
    assert not any(each in text for each in (RISKY, ORDINARY, CURRENT, "zq7", "talk-", "person-"))
