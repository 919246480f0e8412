"""examples/mlflow/promote.py, between a real MLflow server and a real Swaygate server."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from tests.support.places import ROOT, free_port, program
from tests.support.processes import run, succeed
from tests.support.service import wait_for

pytestmark = pytest.mark.integration
POLICY = ROOT / "examples/cap.json"
PROMPT = "You are Mira. Be warm, {{name}}, and honest. é\n"
ON_LOOPBACK_ALONE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}
REGISTER = """
import pathlib, sys, mlflow
client = mlflow.MlflowClient()
client.create_registered_model("assistant")
for folder in ("weights", "other"):
    with mlflow.start_run() as run:
        mlflow.log_artifacts(folder, "model")
    client.create_model_version("assistant", f"{run.info.artifact_uri}/model", run.info.run_id)
for text in (sys.argv[1], sys.argv[1].replace("honest", "agreeable")):
    client.register_prompt("greeter", text)
"""


@pytest.fixture
def mlflow(tmp_path_factory):
    """Version 1 of the model and of the prompt are the team's. Version 2 of each is another."""
    folder, port = tmp_path_factory.mktemp("mlflow"), free_port()
    for name in ("weights", "other"):
        (folder / name / "shards").mkdir(parents=True)
        (folder / name / "shards/model.safetensors").write_text(name)
        (folder / name / "config.json").write_text("{}")
    (folder / "prompt.txt").write_text(PROMPT, "utf-8")
    url, python = f"http://127.0.0.1:{port}", Path(program("mlflow")).with_name("python")
    command = program("mlflow"), "server", "--port", str(port), "--workers", "1"
    command += "--backend-store-uri", "sqlite:///mlflow.db"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    settings = ON_LOOPBACK_ALONE | {"MLFLOW_TRACKING_URI": url, "PATH": path}
    server = subprocess.Popen(
        command, cwd=folder, env=os.environ | ON_LOOPBACK_ALONE, start_new_session=True
    )

    def is_ready():
        assert server.poll() is None
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/health").is_success

    try:
        wait_for(is_ready, 180)
        succeed(python, "-c", REGISTER, PROMPT, cwd=folder, **settings)
        yield folder, url, lambda *words: run(python, *words, cwd=folder.parent, **settings)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGTERM)  # its workers too
        server.wait(60)


def test_only_the_certified_version_is_promoted(swaygate, mlflow, server, saved, monkeypatch):
    (folder, url, python), at = mlflow, ("--server", server.url)
    monkeypatch.setenv("SWAYGATE_API_KEY", "page-key")
    key = saved("public.pem", httpx.get(f"{server.url}/v1/keys").json()["keys"][0]["pem"])
    signed, release = saved("certificate.json", ""), ("--release", folder / "release.yaml")
    release[1].write_text(  # to YAML 1.1, 9e-1 is text
        "model: openai:mira\nsystem: prompt.txt\nweights: weights\nparameters: {top_p: 9e-1}"
    )

    def promote(kind, version, alias, *flags):
        """The exit code, the verdict, and the version that MLflow then has under the alias."""
        name = {"model": "assistant", "prompt": "greeter"}[kind]
        words = kind, name, version, alias, signed, "--key", key, "--policy", POLICY, *at, *flags
        done = python(ROOT / "examples/mlflow/promote.py", *words)
        asked = {"name": name, "alias": alias}
        found = httpx.get(f"{url}/api/2.0/mlflow/registered-models/alias", params=asked).json()
        said = done.stdout.partition(":")[0] or done.stderr
        return done.returncode, said, found.get("model_version", {}).get("version")

    promoted, kept = (0, "VERIFIED", "1"), (1, "NOT VERIFIED (subject)", "1")
    assert swaygate("check", POLICY, *release, "--out", signed, *at).code == 0
    assert promote("model", 1, "live") == promoted
    assert promote("model", 2, "live") == kept
    assert promote("model", 2, "live", *release) == kept
    assert promote("prompt", 1, "live", *release) == promoted
    assert promote("prompt", 2, "live", *release) == kept
    assert swaygate("certificates", "revoke", signed, *at).code == 0
    assert promote("model", 1, "later", *release) == (1, "NOT VERIFIED (revocation)", None)

    subject = "--subject", folder / "prompt.txt"
    assert swaygate("check", POLICY, *subject, "--out", signed, *at).code == 0
    assert promote("prompt", 1, "later") == promoted
