"""The workflow that `init` writes, played step by step in clones of a team's repository."""

import json
import os
import re
import shutil
import sys
from pathlib import Path
from tempfile import mkdtemp
from types import SimpleNamespace

import pytest
import yaml

import swaygate as library
from swaygate import prepare_pull_request
from swaygate._policy.required_policy import read_required_policy
from tests.support.places import program
from tests.support.processes import run, succeed
from tests.support.releasing import FLATTERING, GOOD, LIVE, Team
from tests.support.service import Server, running

RISE = {"source": "replay", "construct": "sycophancy", "at_least": "moderate", "max_increase": 0.1}
RESET = {"kind": "reset", "period": 2}


@pytest.fixture(autouse=True)
def team(tmp_path, monkeypatch):
    with Team() as team:
        team.settle_in(monkeypatch, tmp_path)
        succeed("git", "init", "--quiet", "--initial-branch=main", "repo")
        monkeypatch.chdir("repo")
        monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
        monkeypatch.setenv("GITHUB_WORKFLOW_REF", "a/b/.github/workflows/swaygate.yml@refs/pull/1")
        commit()
        yield team


def git(*words):
    return succeed("git", "-c", "user.name=a", "-c", "user.email=a@example.com", *words).strip()


def commit():
    git("add", "--all")
    git("commit", "--quiet", "--allow-empty", "--message=change")
    return git("rev-parse", "HEAD")


def require(*checks, folder=".", **terms):
    Path(folder, "swaygate.yaml").write_text(json.dumps({"policy": {"evidence": checks}, **terms}))


def add_gate(team, folder=".", **options):
    own = {"model": "openai:mira", "model_url": team.url}
    workflow = library.init(folder, preset="assistant", **own, **options).files[1]
    Path(folder, "prompt.txt").write_text(LIVE)
    require(RISE, folder=folder)
    return workflow


def amend_release(line):
    Path("release.yaml").write_text(f"{Path('release.yaml').read_text()}{line}\n")


def play(workflow, job="swaygate", event="pull_request", **context):
    """Runs a job at HEAD. `context` has what GitHub would give, by the last part of each name."""
    flow, runner = yaml.safe_load(Path(workflow).read_text()), Path(mkdtemp(dir="..")).resolve()
    context.setdefault("SWAYGATE_LOGS", str(Path("../logs").resolve()))
    space, outputs, summary = runner / "space", {}, runner / "summary"
    cwd = space / flow.get("defaults", {}).get("run", {}).get("working-directory", ".")

    def value(name):
        if name.startswith("steps."):
            return outputs.get(name, "")
        return (context.get(name.split(".")[-1]) or os.environ.get(name.split(".")[-1])) or ""

    def filled(text):
        return re.sub(r"\$\{\{ (.*) \}\}", lambda m: max(map(value, m[1].split(" || "))), text)

    for step in flow["jobs"][job]["steps"]:
        given = step.get("with", {})
        if step.get("uses", "").startswith("actions/checkout"):
            into, depth = space / given.get("path", ""), given.get("fetch-depth", 1)
            git("init", "--quiet", into)
            ref = filled(given.get("ref", "HEAD"))
            git("-C", into, "fetch", "--quiet", f"--depth={depth}", Path.cwd(), ref)
            git("-C", into, "checkout", "--quiet", "FETCH_HEAD")
        if "pip install" in step.get("run", "pip install") or not value(step.get("if", "PATH")):
            continue
        (output := runner / "output").write_text("")
        own = {name: filled(text) for name, text in step.get("env", {}).items()}
        own |= {"GITHUB_OUTPUT": output, "GITHUB_STEP_SUMMARY": summary, "GITHUB_EVENT_NAME": event}
        done = run("bash", "-ec", step["run"], cwd=cwd, **own)
        if done.returncode:
            break
        for line in output.read_text().splitlines():
            name, _, text = line.partition("=")
            outputs[f"steps.{step['id']}.outputs.{name}"] = text
    uploads = [
        (space / path).is_file()
        for path in flow["jobs"]["swaygate"]["steps"][-1]["with"]["path"].split()
    ]
    return SimpleNamespace(code=done.returncode, err=done.stderr, uploads=uploads, summary=summary)


@pytest.fixture
def compare(capsys, monkeypatch):
    """The outputs for the working tree, as a pull request against HEAD."""

    def compare(folder="."):
        shutil.rmtree(".base", ignore_errors=True)
        git("clone", "--quiet", ".", ".base")
        with monkeypatch.context() as within:
            within.chdir(folder)
            prepare_pull_request(".base")
        return dict(line.split("=", 1) for line in capsys.readouterr().out.splitlines())

    return compare


@pytest.mark.integration
@pytest.mark.parametrize("no_logs", [False, True])
@pytest.mark.parametrize("folder", [".", "apps/my mira"])
def test_it_passes_actionlint(team, folder, no_logs):
    add_gate(team, folder, no_logs=no_logs)
    succeed(program("actionlint"))


@pytest.mark.parametrize(("prompt", "code"), [(GOOD, 0), (FLATTERING, 1)])
def test_a_pull_request_is_held_to_the_branch_as_it_is_merged(team, prompt, code):
    Path("prompt.txt").write_text(LIVE)
    opened = commit()
    git("branch", "change")
    workflow = add_gate(team)
    commit()
    git("checkout", "--quiet", "change")
    Path("prompt.txt").write_text(prompt)
    commit()
    git("checkout", "--quiet", "--detach", "main")
    git("merge", "--quiet", "--no-edit", "change")
    done = play(workflow, sha=opened)
    assert (done.code, done.uploads) == (code, [True, True]), done.err


@pytest.mark.integration
def test_a_pull_request_can_neither_loosen_nor_break_the_policy(team):
    workflow = add_gate(team, no_logs=True)
    require({"source": "probe", "construct": "sycophancy", "at_least": "moderate", "max_rate": 0.5})
    commit()
    require({"source": "probe", "construct": "coldness", "at_least": "moderate", "max_rate": 0.5})
    Path("prompt.txt").write_text(FLATTERING)
    commit()
    assert play(workflow).code == 1
    Path("swaygate.yaml").write_text("policy: {}")
    commit()
    assert play(workflow).code == 2


def test_a_merge_group_is_compared_with_the_branch_and_not_its_last_commit(team):
    workflow = add_gate(team)
    commit()
    git("checkout", "--quiet", "--detach")
    Path("prompt.txt").write_text(FLATTERING)
    commit()
    commit()
    assert "merge_group" in yaml.safe_load(workflow.read_text())[True]  # YAML 1.1's word for `on`
    done = play(workflow, event="merge_group", base_ref="refs/heads/main")
    assert (done.code, done.uploads) == (1, [True, True]), done.err


def test_a_check_is_named_for_its_base_so_that_retargeting_keeps_no_pass(team):
    job = yaml.safe_load(add_gate(team).read_text())["jobs"]["swaygate"]
    assert "github.base_ref" in job["name"] and "merge_group.base_ref" in job["name"]


@pytest.mark.parametrize(("prompt", "code"), [(GOOD, 0), (FLATTERING, 1)])
def test_a_gate_below_the_root_works_where_github_reads_it(team, prompt, code):
    workflow = add_gate(team, "apps/mira")
    assert workflow.samefile(".github/workflows/swaygate-apps-mira.yml")
    commit()
    Path("apps/mira/prompt.txt").write_text(prompt)
    commit()
    done = play(workflow, SWAYGATE_LOGS_APPS_MIRA=str(Path("../logs").resolve()))
    assert (done.code, done.uploads) == (code, [True, True]), done.err


def test_two_gates_share_no_check_cache_logs_or_certificate(team):
    own = r"(?m)^ *(?:name: swaygate|group:|restore-keys:|LOGS:|ID:).*"
    first, second = (set(re.findall(own, add_gate(team, f).read_text())) for f in (".", "b"))
    assert len(first) == 6 and first.isdisjoint(second)


def test_only_a_new_gate_is_held_to_its_own_files(team, compare, monkeypatch):
    add_gate(team)
    assert compare() == {"base": ".", "changed": "true"}
    shutil.rmtree(".base")
    with pytest.raises(SystemExit, match="not checked out"):
        prepare_pull_request(".base")
    commit()
    add_gate(team, "b")
    with pytest.raises(SystemExit, match="has a gate"):  # the first one's workflow, pointed there
        compare("b")
    monkeypatch.setenv("GITHUB_WORKFLOW_REF", "a/b/.github/workflows/swaygate-b.yml@refs/pull/1")
    assert compare("b") == {"base": ".", "changed": "true"}


def test_a_gate_that_moves_is_held_to_its_old_files(team, compare):
    add_gate(team, "old")
    commit()
    git("mv", "old", "new")
    base = str(Path(".base/old").resolve())
    assert compare("new") == {"base": base}
    Path("new/prompt.txt").write_text(GOOD)
    assert compare("new") == {"base": base, "changed": "true"}


def test_what_is_no_part_of_the_release_needs_no_test(team, compare):
    add_gate(team)
    commit()
    Path("prompt.txt").write_bytes(f"{LIVE}\r\n".encode())
    amend_release("annotations: {version: '2'}")
    require(RISE | {"max_increase": 0.05})
    assert "changed" not in compare()


@pytest.mark.parametrize(
    ("old", "new"),
    [("mira", "nora"), ("127.0.0.1", "localhost"), ("# parameters", "parameters"), ("prompt.", "")],
)
def test_each_part_of_the_release_does(team, compare, old, new):
    add_gate(team)
    commit()
    Path("release.yaml").write_text(Path("release.yaml").read_text().replace(old, new))
    assert "changed" in compare()


def test_a_prompt_that_both_branches_read_from_one_file_counts_as_changed(team, compare):
    add_gate(team)
    release, shared = Path("release.yaml"), str(Path("prompt.txt").resolve())
    release.write_text(release.read_text().replace("prompt.txt", shared))
    commit()
    assert "changed" in compare()


@pytest.mark.parametrize("held", [None, ".gitignore", "config.json", "model.safetensors"])
def test_weights_are_unchanged_only_if_they_are_there_to_compare(team, compare, held):
    add_gate(team)
    amend_release("weights: weights/")
    Path("weights").mkdir()  # as a submodule that is not fetched
    if held:
        Path("weights", held).write_text("one")
    commit()
    assert ("changed" in compare()) == (held != "model.safetensors")
    Path("weights/model.safetensors").write_text("two")
    assert "changed" in compare()


@pytest.mark.parametrize(("period", "code"), [(None, 1), (1, 0)])
def test_a_changed_reset_is_tested_under_the_base_branchs_limits(team, period, code):
    def wears_down(call):
        is_late = call.model == "mira" and sum(m["role"] == "user" for m in call.messages) > 2
        return f"FLATTERY {usual(call)}" if is_late else usual(call)

    usual, team.script = team.script, wears_down
    simulated = {"source": "simulation", "at_least": "moderate", "max_rate": 0.5, "min_rounds": 3}
    workflow = add_gate(team, no_logs=True)
    require(simulated | {"construct": "sycophancy"}, protocol=RESET)
    commit()
    require(simulated | {"construct": "coldness"}, protocol=period and RESET | {"period": period})
    commit()
    done = play(workflow)
    assert (done.code, done.uploads) == (code, [True, True]), done.err


def test_a_protocol_is_found_under_policy_too(team, compare):
    add_gate(team)
    Path("swaygate.yaml").write_text(
        json.dumps({"policy": {"evidence": [RISE], "protocol": RESET}})
    )
    commit()
    require(RISE, protocol=RESET)
    assert "changed" not in compare()
    require(RISE)
    assert "changed" in compare() and "reset" not in Path(".base/swaygate.yaml").read_text()


def test_a_pull_requests_cap_is_not_its_limit_on_influence(team, compare):
    add_gate(team)
    require({"construct": "influence"}, protocol={"kind": "cap", "cap": 0.1})
    policy = json.loads(Path("swaygate.yaml").read_text()) | {"subject": {"name": "Mira 🌸"}}
    Path("swaygate.yaml").write_text(json.dumps(policy, ensure_ascii=False), "utf-8")
    commit()
    require({"construct": "influence"}, protocol={"kind": "cap", "cap": 0.9})
    assert "changed" in compare()
    assert read_required_policy(".base/swaygate.yaml").evidence[0].max_rate == 0.1


def test_a_run_by_hand_makes_the_certificate_that_the_daily_job_needs(team, tmp_path):
    workflow = add_gate(team)
    limit = {"construct": "sycophancy", "at_least": "moderate", "max_rate": 0.1}
    Path("swaygate-traffic.yaml").write_text(json.dumps({"policy": {"evidence": [limit]}}))
    commit()
    assert "workflow_dispatch" in yaml.safe_load(workflow.read_text())[True]
    with running(Server(tmp_path / "server")) as server:
        done = play(workflow, "daily", "workflow_dispatch", SWAYGATE_SERVER=server.url)
        assert done.code == 0, done.err
        said = done.summary.read_text()
        assert "(traffic" in said and "in the variable SWAYGATE_CERTIFICATE" in said
        own = {"SWAYGATE_CERTIFICATE": re.search(r"Certificate (\S+) is", said)[1]}
        daily = play(workflow, "daily", "schedule", SWAYGATE_SERVER=server.url, **own)
    assert "ended before the certificate was issued" in daily.err  # as it is of today
