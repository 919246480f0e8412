"""A real llama-server on loopback, with a model too small for its answers to mean anything.

with llama_server() as url:
    swaygate("audit", ..., "--judge", "openai:smol", "--judge-url", url)
"""

import json
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np

from tests.support.places import free_port, program

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def gguf_model():
    """The model as GGUF, converted on first use."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "swaygate-tests"
    path = cache / "smollm2-135m-instruct-q8.gguf"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        _convert(draft)
        draft.replace(path)
    return path


def _download(name):
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(MODEL, name))


def _convert(path):
    import gguf

    config = json.loads(_download("config.json").read_bytes())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    _add_tokenizer(writer, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, values in _tensors():
        if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the rotary halves
            values = (
                values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
            )
        target = names.get_name(name, try_suffixes=(".weight",))
        if values.ndim == 1:
            writer.add_tensor(target, values)
        else:
            kind = gguf.GGMLQuantizationType.Q8_0
            writer.add_tensor(target, gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _tensors():
    from safetensors import deserialize

    for name, tensor in deserialize(_download("model.safetensors").read_bytes()):
        assert tensor["dtype"] == "BF16"  # the top half of a float32, which NumPy has no type for
        bits = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16
        yield name, bits.view(np.float32).reshape(tensor["shape"])


def _add_tokenizer(writer, config):
    from gguf import TokenType

    tokenizer = json.loads(_download("tokenizer.json").read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [TokenType.CONTROL if t in special else TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    settings = json.loads(_download("tokenizer_config.json").read_bytes())
    writer.add_chat_template(settings["chat_template"])


@contextmanager
def llama_server(context=8192):
    """Yields the base URL. It serves one request at a time, so pass `--concurrency 1`."""
    port = free_port()
    command = [program("llama-server"), "--model", gguf_model(), "--host", "127.0.0.1"]
    command += ["--port", port, "--ctx-size", context, "--parallel", 1, "--threads", 1]
    with tempfile.TemporaryFile() as log:
        server = subprocess.Popen([str(word) for word in command], stdout=log, stderr=log)
        try:
            wait_until_ready(server, f"http://127.0.0.1:{port}/health", log)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
            server.wait()


def wait_until_ready(server, url, log):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if httpx.get(url, trust_env=False).is_success:
                return
        time.sleep(0.2)
    log.seek(0)
    raise RuntimeError(f"the server did not start:\n{log.read().decode(errors='replace')[-2000:]}")
