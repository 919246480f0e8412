"""A release: a model, with the system prompt, parameters and weights that it ships with.

Its digest is the SHA-256 of `{model, system, parameters, weights}` as JSON with sorted keys and no
spaces. The last three are digests themselves, or null, so that a certificate can hold them all and
no text. The prompt's covers any text that the release gives for its blanks. The name, URL and
annotations do not count, and nor do the prompt's line ends.

A folder has in-toto's `dirHash`, which is Go's directory Hash1 in hex: the SHA-256 of what
`sha256sum` prints for its files, in the order of their paths' bytes. Permissions and empty
folders do not count, and nor does what `downloads` lists. For a folder with none of that, and
names without spaces, quotes or backslashes, it equals:

    find -L . -type f | cut -c3- | LC_ALL=C sort | xargs sha256sum | sha256sum
"""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Final

from pydantic import Field

from swaygate._io.documents import ONE_LINE, Document, Input, read_document, validated
from swaygate._io.records import IF_TEXT, open_content
from swaygate._io.strict_json import digest
from swaygate._io.text import decode
from swaygate._logs.conversation import Conversation
from swaygate._logs.release_parts import ReleaseParts, is_logged_as
from swaygate._policy.blanks import blanks_in, holds_prompt, with_values
from swaygate._policy.downloads import own_files
from swaygate._policy.requests import Digest, SignedRelease, signed_fields
from swaygate_solver.errors import InvalidArgument, InvalidInput

_LONGEST_PROMPT: Final = 1 << 20
_MOST_LINES_BESIDE: Final = 50  # of a user's memory, before or after a logged prompt
# With one of these, the model would be asked something other than what the digest describes.
_NOT_PARAMETERS: Final = ("model", "messages", "system", "stream", "n")
ANOTHER_PROMPT: Final = " with another prompt"
TOKEN_LIMITS: Final = ("max_tokens", "max_completion_tokens")


class _ReleaseFile(Input):
    name: str | None = Field(None, min_length=1, max_length=256, pattern=ONE_LINE)
    model: str = Field(max_length=256, pattern=ONE_LINE)
    url: str | None = None
    logged_as: str | None = Field(None, min_length=1, max_length=256, pattern=ONE_LINE)
    system: str | None = Field(None, min_length=1, pattern=ONE_LINE)
    fill: dict[str, str] | None = None
    parameters: dict[str, Any] | None = None
    history_rounds: int | None = Field(None, ge=1)
    weights: str | None = Field(None, min_length=1, pattern=ONE_LINE)
    annotations: dict[str, str] | None = None


@dataclass(frozen=True)
class Release:
    model: str  # as openai:MODEL
    url: str | None = field(default=None, repr=False)
    system: str = field(default="", repr=False)  # the prompt's text
    parameters: Mapping[str, Any] = field(default_factory=dict)
    weights: Digest | None = None
    name: str | None = None
    annotations: Mapping[str, str] = field(default_factory=dict)
    system_file: str | None = field(default=None, compare=False)  # the prompt file's SHA-256
    system_path: Path | None = field(default=None, compare=False, repr=False)
    logged_as: str | None = None  # the model's name in the logs, such as a gateway's alias
    fill: Mapping[str, str] = field(default_factory=dict, repr=False)  # text for blanks, by name
    history_rounds: int | None = None  # the most that the app sends, the latest included
    signed: ReleaseParts | None = None  # if it is known only from a certificate, and has no file
    successor: str = field(default="", repr=False)  # the live prompt, if that is this one and more

    @property
    def tested_prompt(self) -> str:
        return with_values(self.system, self.fill)

    def new_fill(self, current: "Release") -> dict[str, str]:
        """The texts that have not shipped. The logs show what really fills the other blanks."""
        return {name: text for name, text in self.fill.items() if current.fill.get(name) != text}

    @property
    def settings(self) -> dict[str, Any]:
        """Its parameters, and what else shapes every call."""
        history = {"history_rounds": self.history_rounds} if self.history_rounds else {}
        return {**self.parameters, **history}

    @cached_property
    def parts(self) -> ReleaseParts:
        system = prompt_digest(self.system) if self.system else None
        return self.signed or ReleaseParts(
            self.model,
            digest([system, self.fill]) if self.fill else system,
            digest(_whole_numbers(self.settings)) if self.settings else None,
            (self.weights.sha256 or self.weights.dirHash) if self.weights else None,
            self.system_file,
        )

    @property
    def digest(self) -> str:
        return self.parts.digest

    def model_of(self, logged: Conversation) -> str | None:
        """Its model's name, which is marked if it was logged with a prompt that is not this one.

        A chat in which this release's model wrote any reply is that model's.
        """
        names = filter(None, (logged.model, *logged.writers))
        model = next(filter(self.is_named, names), logged.model)
        prompts = [plain_prompt(m.content) for m in logged.messages if m.role == "system"]
        if not (prompts and self.system):
            return model
        model = model or self.parts.name
        return model if self.wrote("\n".join(prompts)) else model + ANOTHER_PROMPT

    def wrote(self, system: str) -> bool:
        is_successors = self.successor and holds_prompt(self.successor, system)
        return holds_prompt(self.system, system) and not is_successors

    def is_named(self, logged: str) -> bool:
        return any(is_logged_as(name, logged) for name in (self.parts.name, self.logged_as) if name)

    def as_signed(self) -> SignedRelease:
        uncompared = {"logged_as": self.logged_as, "annotations": dict(self.annotations)}
        return validated(SignedRelease, signed_fields(self.parts) | uncompared)


def _whole_numbers(value: Any) -> Any:
    """To a server, 1.0 is 1."""
    if isinstance(value, Mapping):
        return {name: _whole_numbers(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_whole_numbers(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def release_in(logged: Iterable[str], signed: ReleaseParts) -> Release | None:
    """From system messages, if one begins or ends with the prompt that has the signed digest."""
    for text in logged:
        lines = plain_prompt(text).split("\n")
        for cut in range(min(len(lines), _MOST_LINES_BESIDE)):
            for prompt in map("\n".join, (lines[: len(lines) - cut], lines[cut:])):
                if prompt_digest(prompt) == signed.system:
                    return Release(signed.model, system=plain_prompt(prompt), signed=signed)
    return None


def read_release(
    source: Document | Release, encoding: str | None = None, *, with_weights: bool = True
) -> Release:
    """Paths are relative to the file, or for a dict to the working folder.

    No call or log shows weights, so what only watches those need not have them on its machine.
    """
    if isinstance(source, Release):
        return source
    document = read_document(source, encoding)
    folder = Path() if isinstance(source, Mapping) else Path(source).parent
    try:
        given = validated(_ReleaseFile, document)
        if "system" in document and not given.system and not isinstance(source, Mapping):
            raise InvalidInput("is blank; name the prompt's file, or delete the line", "system")
        prompt = read_prompt(folder / given.system, encoding) if given.system else ""
        return Release(
            model_name(given.model),
            given.url,
            prompt,
            _parameters(given.parameters or {}),
            digest_of(folder / given.weights) if given.weights and with_weights else None,
            given.name,
            given.annotations or {},
            file_digest(folder / given.system) if given.system else None,
            (folder / given.system).resolve() if given.system else None,
            given.logged_as,
            _fill(given.fill or {}, prompt),
            given.history_rounds,
        )
    except InvalidInput as error:
        where = "the release" if isinstance(source, Mapping) else source
        raise InvalidInput(f"{where}: {error}") from None


def model_name(text: str) -> str:
    provider, _, model = text.strip().partition(":")
    if provider not in ("openai", "anthropic") or not model:
        raise InvalidArgument("name the model to test as openai:MODEL or anthropic:MODEL", "model")
    return text.strip()


def _fill(given: dict[str, str], prompt: str) -> dict[str, str]:
    if unknown := given.keys() - blanks_in(prompt):
        raise InvalidInput("is no blank of the system prompt", f"fill.{min(unknown)}")
    return {name: plain_prompt(text) for name, text in given.items()}


def _parameters(given: dict[str, Any]) -> dict[str, Any]:
    for name, value in given.items():
        where = f"parameters.{name}"
        if name in _NOT_PARAMETERS:
            raise InvalidInput("is not a parameter that a release can set", where)
        if name == "temperature" and not (type(value) in (int, float) and value >= 0):
            raise InvalidInput("must be a number from 0 up", where)
        if name in TOKEN_LIMITS and not (type(value) is int and value > 0):
            raise InvalidInput("must be a whole number from 1 up", where)
    return given


def read_prompt(source: str | Path, encoding: str | None = None) -> str:
    text = b""
    with open_content(str(source), encoding) as content:
        for chunk in content.chunks:
            text += chunk
            if len(text) > _LONGEST_PROMPT:
                raise InvalidArgument("must be at most 1 MiB", "system")
    if content.kind in ("empty", "binary", "zip", "parquet"):
        raise InvalidArgument(f"must be a text file that is not empty. {IF_TEXT}", "system")
    return plain_prompt(decode(text).removeprefix("\ufeff"))


def file_digest(source: str | Path) -> str | None:
    """None for what cannot be read a second time, such as a pipe."""
    return digest_of(Path(source)).sha256 if Path(source).is_file() else None


def plain_prompt(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def prompt_digest(text: str) -> str:
    """It ends in one line feed, so that this is the SHA-256 of the file as most editors save it."""
    return hashlib.sha256(f"{plain_prompt(text)}\n".encode(errors="replace")).hexdigest()


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Links are followed, as a model's loader follows them."""
    if (real := folder.resolve()) in above:
        raise InvalidInput(f"{folder}: is a link to a folder that holds it")
    for path in folder.iterdir():
        if "\n" in path.name:  # it could pass for two lines of the listing
            raise InvalidInput(f"{folder}: holds a name with a line break, which has no digest")
        if path.is_dir():
            yield from _files(path, (*above, real))
        else:
            yield path


def _dir_hash(folder: Path, whole: bool) -> str:
    found = {os.fsencode(path.relative_to(folder).as_posix()): path for path in _files(folder)}
    files = found if whole else own_files(found)
    for path in files.values():
        if not path.is_file():
            raise InvalidInput(f"{path}: is a broken link, or neither a file nor a folder")
    if not files:
        raise InvalidInput(f"{folder}: holds no file, so its digest would fit any empty folder")
    names, listing = sorted(files), hashlib.sha256()
    with ThreadPoolExecutor() as pool:  # hashlib releases the interpreter's lock
        for name, sha256 in zip(names, pool.map(_sha256, [files[n] for n in names]), strict=True):
            listing.update(b"%b  %b\n" % (sha256.encode(), name))
    return listing.hexdigest()


def digest_of(path: Path, *, whole: bool = False) -> Digest:
    """`whole` counts a download's bookkeeping too."""
    try:
        if path.is_dir():
            return Digest(dirHash=_dir_hash(path, whole))
        return Digest(sha256=_sha256(path))
    except OSError as error:
        raise InvalidInput(f"{error.filename or path}: {error.strerror}") from None
