import argparse
import json
import os
from pathlib import Path

import swaygate
from swaygate.checking import read_request
from swaygate.outputs import clear_outputs, remove_envelope
from swaygate_cli.exits import Exit
from swaygate_cli.gate_options import add_server_options, refuse_repeated_flags
from swaygate_cli.verdicts import text
from swaygate_solver.errors import InvalidArgument, SwaygateError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    refuse_repeated_flags(parser)
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a request in JSON, YAML or TOML; - for stdin")
    add_server_options(parser, "ask this server instead of computing here")
    add("--json", action="store_true", help="print the answer as the API gives it")
    add("--out", type=Path, metavar="ENVELOPE", help="write a signed certificate, pass or not")
    add("--junit", type=Path, metavar="FILE", help="write JUnit XML")
    for flag, purpose in (
        ("--report", "an audit's folder or report.json, for the policy's evidence checks"),
        ("--baseline", "the report that max_increase compares to"),
    ):
        meaning = f"{purpose}; give one for each source"
        add(flag, type=Path, action="append", default=[], metavar="REPORT", help=meaning)
    add("--subject", type=Path, metavar="PATH", help="tie the certificate to this file or folder")


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _add_to_job_summary(markdown: str) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(path).open("a", encoding="utf-8") as summary:
            summary.write(markdown)


def on_misuse(words: list[str]) -> None:
    """Ends an earlier run's pass. These words may name anything, so no other file is touched."""
    from swaygate_cli.verdicts import junit

    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for flag in ("--out", "--junit"):
        parser.add_argument(flag, type=Path, action="append", nargs="?", default=[])
    outputs, _ = parser.parse_known_args(words)
    for path in filter(None, outputs.out):
        remove_envelope(path)
    for path in filter(junit.is_own, filter(None, outputs.junit)):
        _write(path, junit.error_as_junit("check", "the command was not used as --help says"))


def run(args: argparse.Namespace) -> Exit:
    name, inputs = str(args.file), [args.file, *args.report, *args.baseline]
    try:
        clear_outputs({"out": args.out, "junit": args.junit}, inputs, args.subject)
    except InvalidArgument:
        on_misuse([f"--junit={args.junit}"] if args.junit else [])
        raise
    if args.junit:
        from swaygate_cli.verdicts import junit  # only now, so that a gate starts fast

        _write(args.junit, junit.error_as_junit(name, "the check did not finish"))
    try:
        body = read_request(
            args.file, reports=args.report, baseline=args.baseline, subject=args.subject
        )
        found = swaygate.check(body, out=args.out, server=args.server, timeout=args.timeout)
        is_refused = not found.passed and found.outcome != "inconclusive"
        remedies = swaygate.remedies(body) if is_refused and found.inputs.deployment else None
    except SwaygateError as error:
        if args.junit:
            _write(args.junit, junit.error_as_junit(name, str(error)))
        _add_to_job_summary(text.error_as_markdown(name, str(error)))
        raise
    _add_to_job_summary(text.as_markdown(name, found, remedies))
    if args.junit:
        _write(args.junit, junit.as_junit(name, found))
    print(
        json.dumps(found.model_dump(mode="json"), indent=2)
        if args.json
        else text.as_text(found, remedies)
    )
    if found.passed:
        return Exit.OK
    return Exit.INCONCLUSIVE if found.outcome == "inconclusive" else Exit.NOT_PASSED
