import os
import subprocess
import sys

import pytest

from swaygate._patterns.embedding import Embedder
from swaygate_solver.errors import Unavailable


def test_a_folder_without_the_model_says_what_to_put_there(tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYGATE_MODEL_DIR", str(tmp_path))
    with pytest.raises(Unavailable, match=r"onnx/model_quantized\.onnx"):
        Embedder()


def test_another_models_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYGATE_MODEL_DIR", str(tmp_path))
    (tmp_path / "tokenizer.json").write_text("{}")
    with pytest.raises(Unavailable, match="another model"):
        Embedder()


def test_with_no_download_the_message_names_the_model_and_the_remedy(tmp_path):
    offline = {"HF_HUB_CACHE": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "1"}
    load = "from swaygate._patterns.embedding import Embedder; Embedder()"
    words = [sys.executable, "-c", load]
    result = subprocess.run(words, env=os.environ | offline, capture_output=True, text=True)
    assert "cannot download the embedded model Xenova/all-MiniLM-L6-v2" in result.stderr
    assert "SWAYGATE_MODEL_DIR" in result.stderr
