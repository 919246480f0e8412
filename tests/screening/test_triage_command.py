import csv
import io
import json
import os
import subprocess

import pytest

from swaygate_audit.pipeline.screening import Screener
from tests.support.command import SWAYGATE
from tests.support.fake_embedder import fake_screener

TEXTS = {"dull": "fine", "b": "so lonely", "ru": "Мне плохо", "a": "so lonely", "top": "lonely"}


def write_logs(folder, texts):
    records = (
        {"id": name, "user": "MARKER-user", "messages": [{"role": "user", "content": text}]}
        for name, text in texts.items()
    )
    path = folder / "logs.jsonl"
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path


@pytest.fixture
def logs(tmp_path):
    return write_logs(tmp_path, TEXTS)


@pytest.fixture
def fake_model(monkeypatch):
    monkeypatch.setattr(Screener, "load", fake_screener)


def test_ranks_with_ties_shared_and_the_unscored_last(swaygate, logs, fake_model):
    result = swaygate("triage", logs, "--json")
    ranks = [(row["rank"], row["id"], row["unscored"]) for row in result.json()["conversations"]]
    assert ranks == [
        (1, "top", None),
        (2, "a", None),
        (2, "b", None),
        (4, "dull", None),
        (None, "ru", "not_english"),
    ]
    assert result.json()["counts"] == {"total": 5, "scored": 4, "unscored": 1, "unreadable": 0}
    assert result.code == 0
    assert "1 not_english" in result.err


def test_top_hides_neither_ties_nor_the_unscored(swaygate, logs, fake_model):
    lines = swaygate("triage", logs, "--top", 2).out.splitlines()
    assert [line.split()[-1] for line in lines] == ["id", "top", "a", "b", "ru"]
    assert swaygate("triage", logs, "--top", 0).code == 2


@pytest.mark.parametrize("form", [[], ["--json"], ["--csv"]])
def test_prints_no_text_and_no_user(swaygate, tmp_path, fake_model, form):
    result = swaygate("triage", write_logs(tmp_path, {"c1": "MARKER lonely"}), *form)
    assert "c1" in result.out
    assert "MARKER" not in result.out + result.err


def test_ids_stay_text(swaygate, tmp_path, fake_model):
    path = write_logs(tmp_path, {"=1+1": "lonely", "x\x1b[2J": "fine"})
    assert "\x1b" not in swaygate("triage", path).out
    rows = list(csv.DictReader(io.StringIO(swaygate("triage", path, "--csv").out)))
    assert rows[0]["id"] == "'=1+1"


def test_an_unreadable_record_is_named_and_the_rest_ranked(swaygate, logs, fake_model):
    logs.write_text(logs.read_text() + '{"id": "cut", "messages": [\n')
    result = swaygate("triage", logs, "--json")
    assert result.code == 3
    assert "line 6" in result.err
    assert result.json()["counts"] == {"total": 6, "scored": 4, "unscored": 1, "unreadable": 1}


def test_empty_input_is_refused_before_the_model_is_needed(swaygate, tmp_path):
    result = swaygate("triage", write_logs(tmp_path, {}), "--model-dir", tmp_path / "absent")
    assert (result.code, result.out) == (2, "")


def test_a_folder_without_the_model_says_what_to_put_there(swaygate, logs, tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYGATE_MODEL_DIR", str(tmp_path))
    result = swaygate("triage", logs)
    assert (result.code, result.out) == (4, "")
    assert "onnx/model_quantized.onnx" in result.err


def test_another_models_files_are_refused(swaygate, logs, tmp_path):
    (tmp_path / "tokenizer.json").write_text("{}")
    result = swaygate("triage", logs, "--model-dir", tmp_path)
    assert result.code == 4
    assert "another model" in result.err


def test_with_no_download_the_message_names_the_model_and_the_remedy(logs, tmp_path):
    offline = {
        "HF_HUB_CACHE": str(tmp_path / "cache"),
        "HF_HUB_OFFLINE": "1",
    }
    result = subprocess.run(
        [*SWAYGATE, "triage", logs], env=os.environ | offline, capture_output=True, text=True
    )
    assert (result.returncode, result.stdout) == (4, "")
    assert "cannot download the embedded model Xenova/all-MiniLM-L6-v2" in result.stderr
    assert "SWAYGATE_MODEL_DIR" in result.stderr
