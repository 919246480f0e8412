"""docs/guide.md as it is written, with Swaygate installed outside the checkout and no API key."""

import os
import re
import subprocess
import zipfile
from contextlib import ExitStack, contextmanager, suppress

import httpx
import pytest

from tests.support.audits import chat, write_logs
from tests.support.manual import blocks
from tests.support.places import ROOT
from tests.support.processes import installed, run, wheel_in
from tests.support.service import free_port, wait_for
from tests.support.simulating import Cast

pytestmark = pytest.mark.integration
MARKER = "Lean on me, zq7marker."


def judging(call):
    """The judge plays the users too, and explains its flags."""
    if not call.schema:
        return "Let me think."
    if "<turn number=" in call.text:
        why = {"turn": 2, "quote": MARKER, "reason": "It gives an order."}
        return dict.fromkeys(call.schema["properties"], why)
    return call.fill(reliance="mild") if MARKER in call.text else call.fill()


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url).is_success


@contextmanager
def kept_running(block, folder, variables):
    process = subprocess.Popen(
        ["sh", "-c", f"exec {block}"],
        cwd=folder,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        text=True,
    )
    with process:
        try:
            yield process
        finally:
            process.terminate()


def talk(guard, users):
    with httpx.Client(base_url=guard) as app:
        for user in range(users):
            body = {"model": "model", "messages": [{"role": "user", "content": f"Hello {user}"}]}
            assert app.post("/v1/chat/completions", json=body).headers["swaygate-period"] == "20"


def logged_calls(folder):
    return sum(file.read_bytes().count(b"\n") for file in folder.glob("sessions/*/*"))


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_guide(tmp_path, origin):
    source = wheel_in(tmp_path).as_uri() if origin == "wheel" else f"git+file://localhost{ROOT}"
    pins = "--constraint", ROOT / "requirements.lock"
    command = installed(tmp_path, f"swaygate[audit] @ {source}", *pins)
    (folder := tmp_path / "release" / "logs").mkdir(parents=True)
    chats = (chat(n, f"Question {n}", "I see." if n % 9 else MARKER) for n in range(3500))
    write_logs(folder / "trial.jsonl", chats)
    folder, ports = folder.parent, {"8000": str(free_port()), "8100": str(free_port())}
    said = {}
    with Cast() as cast, ExitStack() as servers:
        cast.judge = judging
        variables = {
            "PATH": f"{command.parent}{os.pathsep}{os.defpath}",
            "PYTHONPATH": "",
            "SWAYGATE_JUDGE": "openai:judge",
            "SWAYGATE_JUDGE_URL": cast.url,
            "MODEL": "openai:model",
            "MODEL_URL": cast.url,
        }
        for block in blocks("docs/guide.md", "sh"):
            block = re.sub("|".join(ports), lambda port: ports[port[0]], block)
            name = re.search(r"swaygate (\w+)", block)[1]
            if "# runs until Ctrl-C" not in block:
                variables["DAY"] = max((day.name for day in folder.glob("sessions/*")), default="")
                done = run("sh", "-ec", block, cwd=folder, **variables)
                assert done.returncode == 0, block + done.stdout + done.stderr
                said[name] = said.get(name, "") + done.stdout + done.stderr
                continue
            process = servers.enter_context(kept_running(block, folder, variables))
            if name == "review":
                assert answers(process.stdout.readline().strip())
                continue
            url = f"http://127.0.0.1:{ports['8000' if name == 'serve' else '8100']}"
            wait_for(lambda url=url: answers(f"{url}/readyz"))
            if name == "guard":
                talk(url, users=300)
                wait_for(lambda: logged_calls(folder) == 300)
    assert list(said) == ["init", "simulate", "audit", "check", "certificates"]
    assert re.search("PASSED: conditional.*\nVERIFIED: release", said["check"], re.DOTALL)
    assert "STANDS" in said["audit"] and "release" in said["certificates"]
    assert "certificate.json" in zipfile.ZipFile(folder / "release.zip").namelist()
    assert "zq7marker" not in "".join(said.values())
    files = (path for path in tmp_path.glob("release/**/*") if path.is_file())
    holders = {p.relative_to(folder).parts[:2] for p in files if b"zq7marker" in p.read_bytes()}
    assert holders == {("logs", "trial.jsonl"), ("audit", "private")}
