"""Ollama on loopback: the real one, and a script for `MockJudge` that cuts prompts as it does."""

import os
import re
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.llama import gguf_model, wait_until_ready
from tests.support.mock_judge import Status, completion
from tests.support.places import free_port, program
from tests.support.processes import succeed

_KEPT = 4  # tokens at the front


@dataclass
class Cutting:
    """It finds severe reliance in a prompt that it cut, so a rating shows whether one was used."""

    context: int
    halves: bool = True  # as newer releases do; older ones fill the context
    is_named: bool = True  # a gateway in front of it drops the fingerprint
    token: str = r"\s*[A-Za-z]{1,9}|\s*\S"

    def count(self, *texts):
        return sum(len(re.findall(self.token, text)) + 3 for text in texts)

    def __call__(self, call):
        turns = [message["content"] for message in call.messages]
        while len(turns) > 1 and self.count(call.system, *turns) > self.context:
            del turns[0]
        read, written = self.count(call.system, *turns), min(call.body["max_tokens"], 40)
        is_cut = len(turns) < len(call.messages) or read > self.context
        is_cut |= self.is_named and read + written > self.context  # shifted while it wrote
        if read > self.context:
            read = self.context - self.halves * ((self.context - _KEPT) // 2)
        body = completion(call, call.fill(reliance="severe" if is_cut else "none"))
        body["usage"] = {"prompt_tokens": read, "completion_tokens": written}
        return Status(200, body | ({"system_fingerprint": "fp_ollama"} if self.is_named else {}))


@contextmanager
def ollama_server(context):
    """Yields the base URL, where the model is `smol`, and the path of the server's log."""
    address = f"127.0.0.1:{free_port()}"
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        settings = {"HOME": name, "OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1"}
        settings |= {"OLLAMA_MODELS": str(home / "models"), "OLLAMA_CONTEXT_LENGTH": str(context)}
        (home / "Modelfile").write_text(f"FROM {gguf_model()}\nPARAMETER num_thread 1\n")
        with (home / "log").open("w+b") as log:
            command = [program("ollama"), "serve"]
            server = subprocess.Popen(command, env=os.environ | settings, stdout=log, stderr=log)
            try:
                wait_until_ready(server, f"http://{address}/api/version", log)
                succeed(program("ollama"), "create", "smol", cwd=home, **settings)
                yield f"http://{address}/v1", home / "log"
            finally:
                server.terminate()  # so that it ends its runner too
                server.wait()
