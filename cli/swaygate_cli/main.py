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

from swaygate_cli.exits import Exit
from swaygate_cli.terminal import speak_for, tell
from swaygate_solver import __version__
from swaygate_solver.errors import InvalidArgument, InvalidInput, SwaygateError

COMMANDS = {
    "init": "write a first policy and a CI job, from a preset",
    "serve": "start the HTTP service",
    "check": "gate a release on a deployment file, on audit evidence, or on both",
    "verify": "verify a signed certificate, offline",
    "certificates": "list, show or revoke a server's certificates, or bundle one for an auditor",
    "guard": "enforce a certificate's reset, as a proxy before the model's API",
    "keys": "export or rotate the signing key",
    "monitor": "test a report from production against a certificate, which a breach revokes",
    "convert": "show conversation logs as Swaygate reads them",
    "triage": "rank logs for review; needs no API key and no network",
    "plan": "say how many conversations and tokens a policy needs",
    "exam": "test a judge on bundled conversations, to reject a weak one",
    "audit": "rate conversation logs with an LLM judge",
    "report": "turn ratings into a report",
    "rubrics": "export the rubrics that the judge is given, to edit them",
    "review": "read an audit's conversations in a browser, and label them",
    "validate": "measure a judge against reference labels",
    "compare": "compare a candidate with a baseline",
    "patterns": "describe what goes wrong without exposing anyone",
    "calibrate": "estimate a deployment's parameters from rated rounds",
    "probe": "test a model that has no users yet",
    "simulate": "test a model over whole conversations, with scripted or simulated users",
    "best-of-n": "test what a preference model rewards",
}
EXTRA_OF_MODULE = {
    **dict.fromkeys(("dask", "distributed", "s3fs"), "cluster"),
    "psycopg": "postgres",
}


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="swaygate", description="The release gate for human agency.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"swaygate {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        if name == chosen:  # only this one is imported, so that `check` starts fast
            module = import_module(f"swaygate_cli.commands.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
            speak_for(command)
    return parser


def _parse(words: list[str]) -> argparse.Namespace:
    try:
        return _parser(words[0] if words else None).parse_args(words)
    except SystemExit as stop:
        command = next((word for word in words if word in COMMANDS), None)
        if stop.code and command in ("check", "audit", "simulate"):
            import_module(f"swaygate_cli.commands.{command}").on_misuse(words)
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
        extra = EXTRA_OF_MODULE.get((error.name or "").partition(".")[0], "audit")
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
