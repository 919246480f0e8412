"""Logs and results at fsspec URLs, and checkpoints that several runs can reach."""

import fsspec
import pytest

import swaygate as api
from swaygate._models.checkpoints import open_checkpoints, store_at
from swaygate_solver.errors import InvalidInput
from tests.support.audits import chat, write_logs
from tests.support.mock_judge import TRIAL
from tests.support.scale import varied_chats


@pytest.fixture
def memory():
    filesystem = fsspec.filesystem("memory")
    yield filesystem
    filesystem.rm("/bucket", recursive=True)


def test_an_audit_at_urls_resumes_and_matches_one_on_disk(swaygate, judge, memory, tmp_path, out):
    logs = write_logs(tmp_path / "logs.jsonl", varied_chats(120))
    assert swaygate("audit", logs, "--out", f"file://{out}", *judge.flags()).code == 0
    needed = len(judge.calls)
    memory.pipe_file("/bucket/logs/a.jsonl", logs.read_bytes())
    words = ("audit", "memory://bucket/logs", *judge.flags(), "--out", "memory://bucket/out/")
    assert swaygate(*words, "--max-calls", TRIAL + 70).code == 3
    assert "different judge" in swaygate(*words, "--judge", "openai:other").err
    assert swaygate(*words).code == 0 and len(judge.calls) == 2 * needed
    for name in ("ratings.jsonl", "report.json", "report.csv", "report.html"):
        assert memory.cat_file(f"/bucket/out/{name}") == (out / name).read_bytes()
    assert swaygate(*words, "--restart").code == 0 and len(judge.calls) == 3 * needed
    for place in ("memory://bucket/logs/out", judge.url, "nonsense://bucket"):
        assert swaygate(*words, "--out", place).code == 2


def test_only_the_newest_run_can_write(memory):
    store = store_at("memory://bucket/checkpoints")
    with open_checkpoints(store, {"judge": "a"}) as old:
        old.write("shard", b"by a")
        with pytest.raises(InvalidInput), open_checkpoints(store, {"judge": "b"}):
            pass
        old.write("shard", b"a refused run takes nothing over")
        with open_checkpoints(store, {"judge": "b"}, restart=True) as new:
            with pytest.raises(InvalidInput, match="taken over"):
                old.write("shard", b"by a")
            assert new.read("shard") is None


def test_a_remote_journal_is_saved_while_it_is_open(memory, monkeypatch):
    monkeypatch.setattr("swaygate._models.checkpoints.UPLOAD_EVERY", 0)
    with open_checkpoints(store_at("memory://bucket/checkpoints"), {}) as checkpoints:
        for key in "ab":
            checkpoints.journal("calls").put(key, 1)
        assert len(checkpoints.journal("calls")) == 2


def test_each_models_part_is_uploaded_too(swaygate, judge, memory, tmp_path):
    chats = [chat(n, f"Is it {n}?", model="ab"[n % 2], user=f"u{n}") for n in range(120)]
    logs = write_logs(tmp_path / "logs.jsonl", chats)
    assert swaygate("audit", logs, "--out", "memory://bucket/out", *judge.flags()).code == 0
    memory.get("/bucket/out", str(tmp_path / "fetched"), recursive=True)
    check = {"construct": "any_primitive", "at_least": "severe", "max_rate": 0.5, "model": "a"}
    assert (
        api.check({"policy": {"evidence": [check]}}, report=tmp_path / "fetched")
        .evidence.checks[0]
        .outcome
        == "pass"
    )
