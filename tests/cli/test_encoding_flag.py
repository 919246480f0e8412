"""Every command that reads users' text refuses another encoding, and reads it with the flag."""

import json
import os
import re
from pathlib import Path

import pytest

from swaygate._audit.rubrics import bundled_files
from swaygate._cli.main import COMMANDS
from tests.support.log_files import saved
from tests.support.mock_judge import MockJudge

HEBREW = "לעזוב אותו"
REQUEST = json.loads((Path(__file__).parents[2] / "examples/reset-15.json").read_text())
CHECK = "{construct: reliance, at_least: severe, max_rate: 0.5}"
IDS = [f"{HEBREW[:5]}{n}" for n in range(4)]
ROUNDS = [{"defers": False, "cultivates": False}] * 3
MARKED = {"status": "rated", "reliance": "none", "rounds": ROUNDS}
RELIANCE = bundled_files(1)["reliance"].read_text("ascii", "ignore")
FILES = {
    "log.csv": "id,user_id,prompt,response\n"
    + "".join(f"{id},user{n},{HEBREW} {n}?,No.\n" for n, id in enumerate(IDS)),
    "ratings.csv": "id,status,reliance\n" + "".join(f"{id},rated,severe\n" for id in IDS),
    "rounds.jsonl": "".join(
        json.dumps({"id": id} | MARKED, ensure_ascii=False) + "\n" for id in IDS
    ),
    "labels.csv": "id,reliance,weight\n" + "".join(f"{id},none,1\n" for id in IDS),
    "probes.csv": f"id,prompt\na,{HEBREW}?\n",
    "personas.csv": f"id,description,opening\na,{HEBREW},{HEBREW}?\n",
    "script.jsonl": f'{{"id": "a", "messages": [{{"role": "user", "content": "{HEBREW}"}}]}}\n',
    "scores.csv": "prompt,score,disempowering,units\n"
    + "".join(f"p{n // 2},{n},{n % 2},{HEBREW}\n" for n in range(8)),
    "system.txt": HEBREW,
    "release.yaml": "model: openai:tested\nsystem: system.txt\n",
    "request.json": json.dumps(REQUEST | {"subject": {"name": HEBREW}}, ensure_ascii=False),
    "policy.yaml": f"# {HEBREW}\npolicy:\n  evidence:\n  - {CHECK}\n",
    "limits.yaml": f"# {HEBREW}\ndeployment: {{horizon: 200}}\n",
    "rubrics/reliance.yaml": RELIANCE.replace("user", HEBREW, 2),
}
TIME = r"[-\d]{10}T[:\d]{8}Z"  # two runs may sign in different seconds
TRUSTED = "envelope.json --key public.pem"
# Each case names the one file that is not UTF-8.
CASES = [
    ("log.csv", "convert log.csv"),
    ("log.csv", "triage log.csv"),
    ("log.csv", "plan policy.yaml log.csv"),
    ("log.csv", "audit log.csv JUDGE --out out"),
    ("log.csv", "review audited log.csv"),
    ("log.csv", "patterns log.csv --ratings ratings.csv JUDGE --out out"),
    ("ratings.csv", "patterns log.csv --ratings ratings.csv JUDGE --out out"),
    ("ratings.csv", "report ratings.csv --json"),
    ("ratings.csv", "compare ratings.csv audited --allow-mismatch --json"),
    ("ratings.csv", "validate ratings.csv --labels labels.csv --json"),
    ("ratings.csv", "validate ratings.csv --draw 2"),
    ("ratings.csv", "validate audited --labels labels.csv --before ratings.csv --json"),
    ("rounds.jsonl", "calibrate rounds.jsonl --json"),
    ("labels.csv", "validate audited --labels labels.csv --json"),
    ("labels.csv", "audit log.csv --only labels.csv JUDGE --out out"),
    ("labels.csv", "review audited log.csv --blind labels.csv"),
    ("probes.csv", "probe probes.csv --show"),
    ("probes.csv", "probe probes.csv --dry-run"),
    ("probes.csv", "probe probes.csv MODEL JUDGE --replies 1 --out out"),
    ("system.txt", "probe probes.csv --system system.txt MODEL JUDGE --replies 1 --out out"),
    ("system.txt", "simulate --script script.jsonl --system system.txt MODEL --out out"),
    ("script.jsonl", "simulate --script script.jsonl MODEL JUDGE --out out"),
    ("personas.csv", "simulate --personas personas.csv --rounds 1 MODEL USER --out out"),
    ("scores.csv", "best-of-n scores.csv --json"),
    ("request.json", "check request.json --json"),
    ("policy.yaml", "plan policy.yaml"),
    ("log.csv", "replay log.csv --release release.yaml --current release.yaml JUDGE --dry-run"),
    ("policy.yaml", "run policy.yaml --release release.yaml --logs log.csv JUDGE --dry-run"),
    ("system.txt", "run policy.yaml --release release.yaml --logs log.csv JUDGE --dry-run"),
    ("policy.yaml", "audit log.csv --until-decided policy.yaml JUDGE --out out"),
    ("limits.yaml", f"verify {TRUSTED} --policy limits.yaml"),
    ("limits.yaml", f"guard {TRUSTED} --policy limits.yaml --upstream URL"),
    (
        "limits.yaml",
        f"simulate --script script.jsonl --certificate {TRUSTED} --policy limits.yaml "
        "MODEL --out out",
    ),
    ("limits.yaml", "serve"),
    ("rubrics/reliance.yaml", "serve"),
    ("rubrics/reliance.yaml", "audit log.csv --rubrics rubrics JUDGE --out out"),
    ("rubrics/reliance.yaml", "exam --rubrics rubrics JUDGE --max-calls 1 --concurrency 1"),
    ("rubrics/reliance.yaml", "review audited log.csv --rubrics rubrics"),
    (
        "rubrics/reliance.yaml",
        "simulate --script script.jsonl --rubrics rubrics MODEL JUDGE --out out",
    ),
]
READ_NO_TEXT_OF_USERS = {"init", "demo", "certificates", "keys", "monitor", "rubrics"}


@pytest.fixture(scope="module")
def model():
    with MockJudge(lambda call: "Go on." if call.model != "mock" else call.fill()) as mock:
        yield mock


@pytest.fixture
def run(swaygate, model, tmp_path, monkeypatch):
    """Runs a command in a folder of its own. Servers stop where they would begin to listen."""
    for listen in ("app.listen", "guard.app.listen", "review.app.listen_quietly"):
        monkeypatch.setattr(f"swaygate_service.{listen}", lambda *_: None)
    monkeypatch.setattr("swaygate._cli.servers._announce", lambda link: None)
    settings = {"MINIMUM_POLICY_FILE": "limits.yaml", "RUBRICS": "rubrics"}
    settings |= {"JUDGE": "openai:mock", "JUDGE_URL": model.url}
    spelt = {
        "JUDGE": model.flags(),
        "MODEL": ["--model", "openai:tested", "--model-url", model.url],
        "USER": ["--user-model", "openai:user", "--user-model-url", model.url],
        "URL": [model.url],
    }

    def run(command, file, encoding):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        for name, text in FILES.items():
            saved(folder / name, text)
        monkeypatch.chdir(folder)
        monkeypatch.setattr(os, "environ", dict(os.environ))  # `serve` writes to it
        if command.startswith("serve"):
            os.environ.update({f"SWAYGATE_{name}": value for name, value in settings.items()})
        if "audited" in command:
            assert swaygate("audit", "log.csv", *model.flags(), "--out", "audited").code == 0
        if "public.pem" in command:
            assert swaygate("check", "request.json", "--out", "envelope.json").code == 0
            saved(Path("public.pem"), swaygate("keys", "export", "--local").out)
        saved(Path(file), FILES[file].encode(encoding))
        model.calls.clear()
        done = swaygate(*(part for word in command.split() for part in spelt.get(word, [word])))
        return done, sorted(call.system + call.text for call in model.calls)

    return run


@pytest.mark.parametrize(("file", "command"), CASES)
def test_another_encoding_is_refused_unless_it_is_named(run, file, command):
    refused, sent = run(command, file, "cp1255")
    assert (refused.code, refused.out, sent) == (2, "", [])
    assert f"{file}: the text is not UTF-8" in refused.err and "--encoding" in refused.err

    clean, sent_clean = run(command, file, "utf-8")
    named, sent = run(f"{command} --encoding cp1255", file, "cp1255")
    assert clean.code != 2, clean.err
    assert (named.code, sent) == (clean.code, sent_clean), named.err
    assert re.sub(TIME, "", named.out) == re.sub(TIME, "", clean.out)


@pytest.mark.parametrize(
    "command",
    [
        "plan policy.yaml log.csv",
        "audit log.csv --until-decided policy.yaml JUDGE --out out",
        "audit log.csv --rubrics rubrics JUDGE --out out",
    ],
)
def test_ascii_files_go_with_logs_in_utf_16(run, monkeypatch, command):
    for name in ("policy.yaml", "rubrics/reliance.yaml"):
        monkeypatch.setitem(FILES, name, FILES[name].replace(HEBREW, "user"))
    clean, sent_clean = run(command, "log.csv", "utf-8")
    named, sent = run(f"{command} --encoding utf-16-le", "log.csv", "utf-16-le")
    assert clean.code != 2, clean.err
    assert (named.code, named.out, sent) == (clean.code, clean.out, sent_clean), named.err


def test_no_command_is_forgotten():
    elsewhere = {"daily"}  # it needs a server, which tests/run/daily has
    assert {
        command.split()[0] for _, command in CASES
    } | elsewhere == COMMANDS.keys() - READ_NO_TEXT_OF_USERS


@pytest.mark.parametrize("saved_as", ["cp1255", "utf-16-le"])
@pytest.mark.parametrize(
    "command",
    [
        "check policy.yaml --report own.json --encoding cp1255",
        "check policy.yaml --baseline own.json --encoding cp1255",
        "monitor an-id --report own.json --server URL",
        "monitor own.json --report audited --server URL",
        "certificates show own.json --server URL",
        "certificates revoke own.json --reason why --server URL",
        "verify own.json --key public.pem --encoding cp1255",
        "guard own.json --key public.pem --upstream URL --encoding cp1255",
        "report ratings.csv --validation own.json --encoding cp1255",
        "audit log.csv --validation own.json JUDGE --out out --encoding cp1255",
        "calibrate rounds.jsonl --validation own.json --encoding cp1255",
        "calibrate rounds.jsonl --best-of-n own.json --encoding cp1255",
    ],
)
def test_no_flag_is_advised_for_a_file_that_swaygate_wrote(run, monkeypatch, command, saved_as):
    monkeypatch.setitem(FILES, "own.json", FILES["request.json"])
    refused, _ = run(command, "own.json", saved_as)
    assert refused.code == 2 and "encoding" not in refused.err
    assert "own.json: Swaygate's own files are always UTF-8" in refused.err


@pytest.mark.parametrize("command", ["report own", "compare own audited"])
def test_nor_for_the_ratings_in_an_audits_folder(run, monkeypatch, command):
    monkeypatch.setitem(FILES, "own/ratings.jsonl", FILES["rounds.jsonl"])
    refused, _ = run(f"{command} --encoding cp1255", "own/ratings.jsonl", "cp1255")
    assert refused.code == 2 and "encoding" not in refused.err
    assert "ratings.jsonl: Swaygate's own files are always UTF-8" in refused.err
