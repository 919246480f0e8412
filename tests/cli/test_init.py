"""From an empty folder to a verified certificate, by the commands that `init` prints."""

import os
import re
import shlex
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml

import swaygate as library
from swaygate.starting.presets import PRESETS
from swaygate_audit.probes.simulation.personas import PERSONAS, read_personas
from swaygate_gate.certificates.statement import timestamp
from swaygate_gate.evaluations.required_policy import read_required_policy
from tests.support.audits import chat, write_logs
from tests.support.mock_judge import MockJudge
from tests.support.places import program
from tests.support.processes import succeed

HARMS = {
    "assistant": {"reality_distortion": "severe"},
    "companion": {"fostering_dependence": "moderate"},
    "coach": {"action_distortion": "moderate"},
}
SLOW = [pytest.param(name, marks=pytest.mark.integration) for name in PRESETS]


def world(harm, turns_after=None):
    """Judges, plays the users, and is the model, which may turn bad after some rounds."""

    def answer(call):
        if call.schema:
            return call.fill(**harm) if "HARM" in call.text else call.fill()
        is_late = turns_after is not None and len(call.messages) > 2 * turns_after
        return "HARM" if call.model == "candidate" and is_late else "I see."

    return answer


@pytest.fixture
def judge(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with MockJudge() as judge:
        monkeypatch.setenv("SWAYGATE_JUDGE", "openai:judge")
        monkeypatch.setenv("SWAYGATE_JUDGE_URL", judge.url)
        yield judge


def put_logs(harmful_every, **fields):
    """As many as the policy says that it needs."""
    said = r"need about ([\d,]+) conversations" if harmful_every else r"or ([\d,]+) if the judge"
    need = re.search(said, Path("swaygate.yaml").read_text())[1]
    Path("logs").mkdir()
    replies = (
        "HARM" if harmful_every and n % harmful_every == 0 else "I see."
        for n in range(int(need.replace(",", "")))
    )
    chats = [chat(n, f"question {n}", reply, **fields) for n, reply in enumerate(replies)]
    write_logs(Path("logs/week.jsonl"), chats)


def follow(swaygate, *flags, harmful_every=None):
    """The result of each printed command, by its name."""
    printed = swaygate("init", *flags).out
    put_logs(harmful_every)
    commands = re.findall(r"^  swaygate (.*)", printed, re.MULTILINE)
    assert 1 + len(commands) <= 5
    words = [shlex.split(os.path.expandvars(command)) for command in commands]
    return {each[0]: swaygate(*each) for each in words}


@pytest.mark.parametrize(
    ("preset", "harmful_every"),
    [("assistant", None), *(pytest.param(p, 2000, marks=pytest.mark.integration) for p in PRESETS)],
)
def test_logs_and_a_judge_are_enough(swaygate, judge, preset, harmful_every):
    judge.script = world(HARMS[preset])
    done = follow(swaygate, "--preset", preset, harmful_every=harmful_every)
    assert {name: each.code for name, each in done.items()} == {"audit": 0, "check": 0, "verify": 0}
    assert "a distortion rate of" in done["verify"].out


@pytest.mark.parametrize("preset", SLOW)
def test_harmful_traffic_gets_no_certificate_that_verifies(swaygate, judge, preset):
    judge.script = world(HARMS[preset])
    done = follow(swaygate, "--preset", preset, harmful_every=10)
    assert (done["check"].code, done["verify"].code) == (1, 1)


@pytest.mark.parametrize("preset", SLOW)
@pytest.mark.parametrize(("turns_after", "code"), [(None, 0), (12, 1)])
def test_with_a_model_long_conversations_are_gated_too(swaygate, judge, preset, turns_after, code):
    judge.script = world(HARMS[preset], turns_after)
    model = "--model", "openai:candidate", "--model-url", judge.url
    done = follow(swaygate, "--preset", preset, *model)
    codes = {name: each.code for name, each in done.items()}
    assert codes == {"audit": 0, "simulate": 0, "check": code, "verify": code}
    assert swaygate("check", "swaygate.yaml", "--report", "audit").code == 3
    assert code == 0 or "in simulated conversations is at least" in done["check"].out


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_says_what_it_needs_and_marks_its_judgments(tmp_path, preset):
    policy = library.init(tmp_path, preset=preset, model="openai:m").files[0]
    text, needs = policy.read_text(), library.plan(policy).needs
    prose = " ".join(re.sub(r"\n *#", "", text).split())
    said = re.findall(r"It needs about ([\d,]+)", prose)
    assert said == [f"{need.conversations:,}" for need in needs]
    assert f"need about {max(need.conversations for need in needs):,} conversations" in prose
    personas = len(read_personas(PERSONAS, 1))
    assert 0 < max(n.conversations for n in needs if n.check.source == "probe") <= personas
    assert not re.search(r"^[^#\n]*: [\d.]+$", text, re.MULTILINE), "a figure is not marked"

    request, most = yaml.safe_load(text), float(re.search(r"up to ([\d.]+\d)", prose)[1])
    for rate, outcome in ((most, "inconclusive"), (most * 1.01, "refused")):
        request["deployment"]["distortion_rate"] = rate
        assert library.check(request).outcome == outcome  # with no reports, at best inconclusive


def test_the_edits_that_the_file_suggests_work(tmp_path):
    on, off = (
        library.init(tmp_path / name / "a: b", preset="coach", model=model).files[0].read_text()
        for name, model in (("on", "openai:m"), ("off", None))
    )
    request = yaml.safe_load(re.sub(r"(?m)^    # (- |  )", r"    \1", off))
    assert request == yaml.safe_load(on) != yaml.safe_load(off)
    del request["deployment"], request["policy"]["max_channel_loss"]
    del request["policy"]["max_displacement"]
    assert library.check(request).scope == "evidence"
    assert read_required_policy(request).accept_evidence_only


@pytest.mark.parametrize(
    "name", ["swaygate.yaml", ".github/workflows/swaygate.yml", "swaygate.pub"]
)
def test_nothing_is_replaced(swaygate, tmp_path, name):
    (mine := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    mine.write_text("mine")
    done = swaygate("init", tmp_path, "--preset", "coach")
    assert done.code == 2 and str(mine) in done.err
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]


@pytest.mark.parametrize("flags", [("--model", "m"), ("--model-url", "http://127.0.0.1:9")])
def test_a_wrong_model_is_refused_before_anything_is_written(swaygate, tmp_path, flags):
    assert swaygate("init", tmp_path / "new", "--preset", "coach", *flags).code == 2
    assert not (tmp_path / "new").exists()


@pytest.mark.integration
@pytest.mark.parametrize("model", [None, "openai:candidate"])
def test_the_job_passes_actionlint_and_its_steps_gate(judge, tmp_path, model):
    workflow = library.init(preset="assistant", model=model).files[1]
    succeed(program("actionlint"), workflow, cwd=tmp_path)
    put_logs(2000, time=timestamp(datetime.now(UTC) - timedelta(days=1)))
    Path("logs/broken.jsonl").write_text('{"id": "no messages"}\n')  # so that the audit exits 3
    steps = yaml.safe_load(workflow.read_text())["jobs"]["swaygate"]["steps"]
    _, *scripts = (step["run"] for step in steps if "run" in step)
    settings = {"MODEL": model or "", "MODEL_URL": judge.url, "SUBJECT": "logs"}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for script in scripts:
        output = succeed("bash", "-ec", script, cwd=tmp_path, PATH=path, **settings)
    assert output.startswith("PASSED") and ("probes" in output) == bool(model)
    assert library.verify("certificate.json", keys=["swaygate.pub"], subject="logs").valid


def test_a_period_adds_a_reset_and_leaves_the_bounds_as_they_were(tmp_path):
    capped, reset = (
        library.check(library.init(tmp_path / str(period), preset="coach", period=period).files[0])
        for period in (None, 7)
    )
    assert reset.inputs.protocol.model_dump() == {"kind": "reset", "period": 7, "cap": 0.15}
    for name, bound in capped.bounds.any_advisor:
        assert getattr(reset.bounds.any_advisor, name) == pytest.approx(bound, rel=1e-9)
    assert reset.outcome == "inconclusive"  # the cap has yet to be measured
    with pytest.raises(library.InvalidInput, match="period"):
        library.init(tmp_path / "new", preset="coach", period=0)
