"""The manual's commands, code and links work."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

from tests.support.manual import blocks
from tests.support.mock_judge import MockJudge
from tests.support.places import ROOT
from tests.support.processes import succeed
from tests.support.service import service

PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "CHANGELOG.md",
    *sorted(ROOT.glob("docs/*.md")),
]


def test_the_readmes_call_gives_the_readmes_answer():
    call = next(block for block in blocks("README.md", "sh") if block.startswith("curl"))
    with service() as client:
        body = (ROOT / re.search(r"@(\S+)", call)[1]).read_text()
        text = client.post(re.search(r"/v1/\w+", call)[0], content=body).text
    answer = json.loads(text, parse_float=lambda figure: round(float(figure), 4))
    shown = json.loads(blocks("README.md", "json")[0])
    assert {name: answer[name] for name in shown} == shown


def test_the_library_example_runs():
    exec(blocks("docs/python.md", "python")[-1], namespace := {})
    assert namespace["deployment"].horizon == 200


def test_the_python_tour_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "logs").symlink_to(ROOT / "examples/logs.jsonl")
    tour = blocks("docs/python.md", "python")[0].replace("0.002", "0.6").replace("logs/", "logs")
    with MockJudge() as judge:
        monkeypatch.setenv("SWAYGATE_JUDGE_URL", judge.url)
        exec(tour, namespace := {})
    assert namespace["audit"].report["counts"]["rated"] == 4


@pytest.mark.integration
def test_the_calibration_example(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    output = succeed("sh", "-ec", blocks("docs/calibration.md", "sh")[0], cwd=tmp_path, PATH=path)
    shown = re.search("PRECONDITION: .*", (ROOT / "docs/calibration.md").read_text("utf-8"))[0]
    assert "\nPASSED: conditional" in output
    assert shown in output


def test_the_gating_page_shows_real_output(swaygate):
    shown = blocks("docs/gating.md", "console")[0].split("\n", 1)[1]
    assert swaygate("check", ROOT / "examples/reset-16.json").out == shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
