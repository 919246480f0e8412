"""The model's two files: from a folder that the user names, or from the Hugging Face Hub."""

import hashlib
import os
from pathlib import Path
from typing import Final

from swaygate_solver.errors import Unavailable

MODEL: Final = "Xenova/all-MiniLM-L6-v2"
REVISION: Final = "751bff37182d3f1213fa05d7196b954e230abad9"
NETWORK: Final = "onnx/model_quantized.onnx"
TOKENIZER: Final = "tokenizer.json"
# Saved vectors and the screener's head come from this model, so no other files are accepted.
SHA256: Final = {
    NETWORK: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
MODEL_DIGEST: Final = hashlib.sha256("".join(SHA256.values()).encode()).hexdigest()

_REMEDY: Final = (
    f"Put {NETWORK} and {TOKENIZER} from https://huggingface.co/{MODEL}/tree/{REVISION} "
    "in a folder, and name it in SWAYGATE_MODEL_DIR."
)


def read_model_file(name: str, folder: Path | None) -> bytes:
    """The checked content of one file. With a folder named, nothing is downloaded."""
    named = folder or os.environ.get("SWAYGATE_MODEL_DIR")
    path = _in_folder(name, Path(named).expanduser()) if named else _from_hub(name)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise Unavailable(f"cannot read {path}: {error.strerror}. {_REMEDY}") from error
    if hashlib.sha256(content).hexdigest() != SHA256[name]:
        raise Unavailable(f"{path} is damaged or belongs to another model. {_REMEDY}")
    return content


def _in_folder(name: str, folder: Path) -> Path:
    flat = folder / Path(name).name  # as a browser saves it
    return flat if flat.is_file() else folder / name


def _from_hub(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        # A file cached under its commit is returned without any request.
        return Path(hf_hub_download(MODEL, name, revision=REVISION))
    except Exception as error:  # the client raises its own errors, its HTTP library's and OSError
        raise Unavailable(
            f"cannot download the embedded model {MODEL} ({type(error).__name__}). {_REMEDY}"
        ) from error
