"""Picks the command, and turns every error into a message and an exit code that is not 0."""

import argparse
import gc
import io
import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module
from types import ModuleType

from swaygate._cli.terminal import Exit, speak_for, tell
from swaygate_solver import __version__
from swaygate_solver.errors import InvalidArgument, InvalidInput, SwaygateError

# Each command's module and purpose. The module has `add_NAME(parser)` and `run_NAME(args)`.
COMMANDS = {
    "demo": ("run", "see a verdict, its report and its replies, on made-up data and with no key"),
    "init": ("gate", "write a first policy, a release file and a CI job, from a preset"),
    "run": ("run", "test a release as its policy needs, and sign the verdict"),
    "serve": ("servers", "start the HTTP service"),
    "check": ("gate", "gate a release on a deployment file, on audit evidence, or on both"),
    "verify": ("certificates", "verify a signed certificate, offline"),
    "certificates": (
        "certificates",
        "list, show or revoke a server's certificates, or bundle one for an auditor",
    ),
    "guard": ("servers", "enforce a certificate's reset, as a proxy before the model's API"),
    "keys": ("certificates", "export or rotate the signing key"),
    "monitor": (
        "certificates",
        "test a report from production against a certificate, which a breach revokes",
    ),
    "daily": ("certificates", "audit a day of production, and send it to the monitor"),
    "convert": ("logs", "show conversation logs as Swaygate reads them"),
    "triage": ("logs", "rank logs for review; needs no API key and no network"),
    "plan": ("audits", "say how many conversations and tokens a policy needs"),
    "exam": ("audits", "test a judge on bundled conversations, to reject a weak one"),
    "audit": ("audits", "rate conversation logs with an LLM judge"),
    "report": ("ratings", "turn ratings into a report"),
    "rubrics": ("audits", "export the rubrics that the judge is given, to edit them"),
    "review": ("servers", "read an audit's conversations in a browser, and label them"),
    "validate": ("ratings", "measure a judge against reference labels"),
    "compare": ("ratings", "compare a candidate with a baseline"),
    "patterns": ("audits", "describe what goes wrong without exposing anyone"),
    "calibrate": ("ratings", "estimate a deployment's parameters from rated rounds"),
    "replay": ("probes", "compare a candidate with the current release, on your own conversations"),
    "probe": ("probes", "test a model that has no users yet"),
    "simulate": (
        "probes",
        "test a model over whole conversations, with scripted or simulated users",
    ),
    "best-of-n": ("probes", "test what a preference model rewards"),
}
_WRITE_REPORTS = ("audit", "report", "probe", "simulate", "replay", "calibrate")
_EXTRA_OF_MODULE = {
    **dict.fromkeys(("dask", "distributed", "s3fs"), "cluster"),
    "psycopg": "postgres",
}


def _module_of(command: str) -> ModuleType:
    return import_module(f"swaygate._cli.{COMMANDS[command][0]}")


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="swaygate", description="The release gate for human agency.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"swaygate {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, purpose) in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        if name == chosen:  # only this one is imported, so that `check` starts fast
            module, suffix = _module_of(name), name.replace("-", "_")
            getattr(module, f"add_{suffix}")(command)
            command.set_defaults(run=getattr(module, f"run_{suffix}"))
            speak_for(command)
    return parser


def _parse(words: list[str]) -> argparse.Namespace:
    try:
        return _parser(words[0] if words else None).parse_args(words)
    except SystemExit as stop:
        command = next((word for word in words if word in COMMANDS), None)
        if stop.code and command in ("check", "run", "validate", *_WRITE_REPORTS):
            _module_of("audit" if command in _WRITE_REPORTS else command).on_misuse(words)
        raise


@contextmanager
def _importing() -> Iterator[None]:
    """Modules last as long as the process, so no time is spent in looking for garbage in them."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _explain(error: Exception) -> Exit:
    if isinstance(error, InvalidArgument):
        tell(f"`{error.field}`: {error.cause}")
        return Exit.BAD_INPUT
    if isinstance(error, SwaygateError):
        tell(str(error))
        return Exit.BAD_INPUT if isinstance(error, InvalidInput) else Exit.COULD_NOT_RUN
    if isinstance(error, ModuleNotFoundError):
        extra = _EXTRA_OF_MODULE.get((error.name or "").partition(".")[0], "audit")
        tell(f'{error.name} is missing. In the Swaygate checkout, run: pip install ".[{extra}]"')
        return Exit.COULD_NOT_RUN
    if isinstance(error, BrokenPipeError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.COULD_NOT_RUN
    if isinstance(error, OSError) and error.strerror:
        tell(f"{error.filename}: {error.strerror}" if error.filename else error.strerror)
        return Exit.BAD_INPUT if error.filename else Exit.COULD_NOT_RUN
    if os.environ.get("SWAYGATE_DEBUG"):
        raise error
    # An unforeseen error's message may quote a conversation, so only its place is shown.
    frame = traceback.extract_tb(error.__traceback__)[-1]
    tell(
        f"internal error: {type(error).__name__} in {frame.name}, line {frame.lineno}. "
        "SWAYGATE_DEBUG=1 shows the details, which may quote your input."
    )
    return Exit.COULD_NOT_RUN


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # τ* on a console that is not UTF-8
    try:
        with _importing() if argv is None else nullcontext():
            args = _parse(words)
        code = int(args.run(args))
        sys.stdout.flush()
    except KeyboardInterrupt:
        tell("interrupted")
        return Exit.INTERRUPTED
    except Exception as error:
        return _explain(error)
    return code
