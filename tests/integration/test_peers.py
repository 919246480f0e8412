"""Other people's programs, on what we give them."""

import base64
import json
import os
import re
import shutil
import sys

import pytest
import yaml

from swaygate._policy.release import digest_of
from tests.support.evidence import of_weights, plain_report
from tests.support.places import ROOT, program
from tests.support.processes import run, succeed
from tests.support.service import Server, running

pytestmark = pytest.mark.integration
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
KEY, GATE = (step["run"] for step in ACTION["runs"]["steps"] if "run" in step)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running(Server(tmp_path_factory.mktemp("server"), api_keys="peer-key")) as server:
        yield server


def test_cosign_accepts_only_an_untouched_pass(swaygate, tmp_path):
    weights, key = tmp_path / "weights.bin", tmp_path / "public.pem"
    weights.write_bytes(b"weights")
    for name in ("reset-15", "reset-16"):
        example = ROOT / f"examples/{name}.json"
        swaygate("check", example, "--subject", weights, "--out", tmp_path / name)
    (shards := tmp_path / "shards").mkdir()
    shutil.copy(weights, shards)
    swaygate("check", ROOT / "examples/cap.json", "--subject", shards, "--out", tmp_path / "folder")
    key.write_text(swaygate("keys", "export").out)
    envelope = json.loads((tmp_path / "reset-15").read_text())
    payload = base64.b64decode(envelope["payload"]).replace(b'"period":15', b'"period":99')
    tampered = {**envelope, "payload": base64.b64encode(payload).decode()}
    (tmp_path / "tampered").write_text(json.dumps(tampered))

    manual = (ROOT / "docs/certificates.md").read_text("utf-8")
    commands = re.search(r"### With cosign\s+```sh\n(.*?)```", manual, re.DOTALL)[1]
    assert program("cosign") and program("jq")

    def cosign(name, blob=weights):
        script = commands.replace("certificate.json", name).replace(weights.name, blob.name)
        return run("sh", "-ec", script, cwd=tmp_path)

    accepted = cosign("reset-15")
    assert accepted.returncode == 0, accepted.stderr
    for rejected, cause in (
        (cosign("tampered"), "signature"),
        (cosign("reset-16"), "predicate type"),
        (cosign("reset-15", blob=key), "subject"),
        (cosign("folder"), "subject"),
    ):
        assert rejected.returncode and cause in rejected.stderr, rejected.stderr


def test_schemathesis_finds_no_breach(server, tmp_path):
    # Some bodies fit the schema yet break a rule between fields, such as η + δ ≤ 1.
    output = succeed(
        *(program("schemathesis"), "run", f"{server.url}/openapi.json", "--checks", "all"),
        *("--exclude-checks", "positive_data_acceptance", "--seed", "1", "--max-examples", "40"),
        *("--header", "Authorization: Bearer peer-key"),
        cwd=tmp_path,
    )
    assert "generated" in output


def test_the_generated_python_client(server, tmp_path):
    succeed(
        *(program("openapi-python-client"), "generate", "--path", ROOT / "openapi/openapi.json"),
        *("--meta", "none", "--output-path", tmp_path / "swaygate_client", "--fail-on-warning"),
    )
    output = succeed(
        *(sys.executable, ROOT / "examples/clients/gate.py", server.url),
        PYTHONPATH=str(tmp_path),
        SWAYGATE_API_KEY="peer-key",
    )
    assert output.splitlines() == [
        "static refused 15",
        "cap certified 15",
        "reset conditional 15",
        "valid True",
        "422 deployment.decay_rate",
    ]


def test_the_generated_typescript_types(tmp_path):
    for folder in ("examples/clients", "openapi"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    succeed(program("npm"), "install", "--no-audit", cwd=tmp_path / "examples/clients")
    succeed(program("npm"), "run", "check", cwd=tmp_path / "examples/clients")


def test_compose_is_valid_and_has_no_default_secrets():
    config = (program("docker-compose"), "--env-file", os.devnull, "config", "--format", "json")
    secrets = {"SWAYGATE_API_KEYS": "k", "POSTGRES_PASSWORD": "p"}
    services = json.loads(succeed(*config, cwd=ROOT, **secrets))["services"]
    assert all(services[name]["healthcheck"] for name in ("swaygate", "postgres"))
    for missing in secrets:
        result = run(*config, cwd=ROOT, **{**secrets, missing: ""})
        assert result.returncode and missing in result.stderr


def test_composes_guard_has_real_flags_and_logs_where_the_daily_audit_reads(swaygate):
    profiles = "--profile", "production", "--profile", "daily"
    config = (program("docker-compose"), "--env-file", os.devnull, *profiles, "config")
    given = {"SWAYGATE_API_KEYS": "k", "POSTGRES_PASSWORD": "p", "SWAYGATE_CERTIFICATE": "c"}
    given["SWAYGATE_UPSTREAM"] = "http://127.0.0.1:9/v1"
    services = json.loads(succeed(*config, "--format", "json", cwd=ROOT, **given))["services"]
    command = services["guard"]["command"]
    assert f"--log={services['daily']['entrypoint'][3]}" in command
    assert "/release/signed.json" in swaygate(*command[1:]).err.splitlines()[-1]
    given["SWAYGATE_POLICY_FILE"] = "swaygate.yaml"  # which a pass on evidence alone needs
    services = json.loads(succeed(*config, "--format", "json", cwd=ROOT, **given))["services"]
    assert "--policy=/release/swaygate.yaml" in services["guard"]["command"]


def test_the_action_passes_actionlint_and_its_script_gates(tmp_path):
    shutil.copy(ROOT / "action.yml", tmp_path)
    (tmp_path / ".git").mkdir()
    (tmp_path / ".github/workflows").mkdir(parents=True)
    shutil.copy(ROOT / "examples/ci/github.yml", tmp_path / ".github/workflows")
    succeed(program("actionlint"), cwd=tmp_path)

    # run.py is stood in for, so that nothing is installed again.
    shutil.copy(ROOT / "swaygate/__main__.py", tmp_path / "run.py")
    for name, code in (("cap", 0), ("static", 1)):
        junit = tmp_path / f"{name} $(results).xml"
        result = run(
            *("bash", "-eo", "pipefail", "-c", GATE),
            PYTHON=sys.executable,
            GITHUB_ACTION_PATH=str(tmp_path),
            FILE=str(ROOT / f"examples/{name}.json"),
            JUNIT=str(junit),
        )
        assert (result.returncode, junit.exists()) == (code, True), result.stderr


def test_the_action_takes_several_reports_and_a_folder_as_data(tmp_path):
    shutil.copy(ROOT / "swaygate/__main__.py", tmp_path / "run.py")
    check = {"construct": "any_primitive", "at_least": "moderate", "max_rate": 0.1}
    names = {"traffic": "-a $(touch ran) *", "probe": "`touch ran`; b\\c"}
    policy = {"evidence": [check | {"source": s} for s in names], "accept_evidence_only": True}
    (tmp_path / ACTION["inputs"]["file"]["default"]).write_text(json.dumps(policy))
    for flagged, code in ((0, 0), (90, 1)):
        for source, name in names.items():
            (tmp_path / name).mkdir(exist_ok=True)
            report = plain_report(flagged * (source == "probe"), 200, source=source)
            if source == "probe":  # the traffic's folder stands in for the weights
                report = of_weights(report, digest_of(tmp_path / names["traffic"]).dirHash)
            (tmp_path / name / "report.json").write_text(json.dumps(report))
        result = run(
            *("bash", "-eo", "pipefail", "-c", GATE),
            cwd=tmp_path,
            PYTHON=sys.executable,
            GITHUB_ACTION_PATH=str(tmp_path),
            FILE="swaygate.yaml",
            REPORT="{traffic}\n\n  {probe}\n".format(**names),
            SUBJECT=names["traffic"],
            ENVELOPE="signed.json",
        )
        assert result.returncode == code, result.stderr
    assert b'"dirHash"' in base64.b64decode(
        json.loads((tmp_path / "signed.json").read_text())["payload"]
    )
    assert not (tmp_path / "ran").exists()


def test_the_action_finds_pythons_library_wherever_the_tool_cache_is(tmp_path):
    python = tmp_path / "tool cache/x64/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text('#!/bin/sh\necho "$LD_LIBRARY_PATH"')
    python.chmod(0o755)
    for before, after in (("", ""), ("/theirs", ":/theirs")):
        settings = {"PYTHON": str(python), "RUNNER_OS": "Linux", "LD_LIBRARY_PATH": before}
        found = succeed("bash", "-eo", "pipefail", "-c", GATE, **settings)
        assert found == f"{python.parents[1]}/lib{after}\n"


def test_the_action_keeps_attempts_where_the_gate_counts_them_even_if_it_fails(tmp_path):
    *_, restore, gate, save = steps = ACTION["runs"]["steps"]
    assert "cache/restore@" in restore["uses"] and "cache/save@" in save["uses"]
    assert gate["run"] == GATE and save["if"].startswith("always()")
    assert restore["with"]["path"] == save["with"]["path"]
    where = "from swaygate._policy.attempts import _folder; print(_folder())"
    counted = succeed(sys.executable, "-c", where, HOME="/home/runner", SWAYGATE_HOME="").strip()
    default = re.sub(r"\$\{\{.*'~(.*)' \}\}", r"/home/runner\1", save["with"]["path"])
    assert counted == default

    output = tmp_path / "output"
    for job in ('gate {"model": "a,b"} out', 'gate {"model": "c"} $(exit 1)'):
        succeed("bash", "-eo", "pipefail", "-c", KEY, JOB=job, GITHUB_OUTPUT=str(output))
    assert len({*re.findall(r"^key=swaygate-attempts-\d+-$", output.read_text(), re.M)}) == 2

    # actionlint reads no action's steps, so they are given to it as a workflow's.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": steps}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"gate": job}}
    (tmp_path / "steps.yml").write_text(yaml.safe_dump(workflow))
    succeed(program("actionlint"), "steps.yml", cwd=tmp_path)


def test_every_recipe_uses_one_version_of_each_action():
    files = "action.yml", "swaygate/_init/*.jinja", "examples/ci/*", "docs/*.md", "README.md"
    text = "".join(path.read_text("utf-8") for each in files for path in ROOT.glob(each))
    used = set(re.findall(r"uses: actions/([\w-]+)[\w/]*@(\w+)", text))
    assert len(used) == len(dict(used)) >= 4
