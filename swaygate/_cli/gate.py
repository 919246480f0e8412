"""`init` and `check`. This module imports little, so that a gate starts fast."""

import argparse
import os
from pathlib import Path

import swaygate
from swaygate._certificates.check import fresh_outputs, read_request, remove_envelope
from swaygate._cli import verdicts
from swaygate._cli.flags import add_flags, add_json, keywords, refuse_repeated_flags, values_of
from swaygate._cli.terminal import Exit, show, show_json
from swaygate._io.arguments import gathered
from swaygate._io.home import setting
from swaygate._policy.responses import Evaluation
from swaygate_solver.errors import SwaygateError


def add_init(parser: argparse.ArgumentParser) -> None:
    refuse_repeated_flags(parser)
    add_flags(parser, swaygate.init, folder="DIR", preset="NAME", model="PROVIDER:MODEL")


def _claim(rate: float | None, most: float | None) -> str:
    if most is None:
        return "It claims only what is measured. --cap, --period and --distortion-rate add to that."
    holds = f"Under this cap, limits on losses hold up to a distortion rate of {most:g}."
    if rate is None:
        return f"{holds} Give --distortion-rate to claim them."
    return holds if rate <= most else f"{holds} Yours is higher, so lower the cap."


def run_init(args: argparse.Namespace) -> Exit:
    done = swaygate.init(**keywords(args, swaygate.init))
    where = "" if Path(args.folder) == Path() else f" in {args.folder}"
    folder = Path(args.folder)
    lacking = {
        "Put your system prompt in prompt.txt.": not (folder / "prompt.txt").exists(),
        "Name your model in release.yaml.": not args.model,
        "Put your logs in logs/. If you have none, use --no-logs.": not (
            args.no_logs or (folder / "logs").exists()
        ),
        "Set SWAYGATE_JUDGE to openai:MODEL or anthropic:MODEL, with the provider's API key or "
        "SWAYGATE_JUDGE_URL.": not setting("JUDGE"),
    }
    lines = [
        f"Wrote {', '.join(map(str, done.files))}.",
        *(step for step, is_needed in lacking.items() if is_needed),
        f"Next: Review each value marked JUDGMENT, as the limits are conventions. Then run{where}:",
        "",
        *(f"  {command}" for command in done.commands),
        "",
        "With --dry-run, the first prints its bill and stops.",
        *([] if args.no_logs else ["After a change, give --current a copy of the live release."]),
        f"Once it is live, swaygate-traffic.yaml needs about {done.conversations:,} conversations.",
        _claim(args.distortion_rate, done.max_distortion_rate),
    ]
    show(lines)
    return Exit.OK


def add_check(parser: argparse.ArgumentParser) -> None:
    refuse_repeated_flags(parser)
    metavars = {"report": "REPORT", "baseline": "REPORT", "subject": "PATH", "out": "ENVELOPE"}
    add_flags(parser, swaygate.check, request="FILE", release="FILE", **metavars)
    add_json(parser, "the API's answer")


def run_check(args: argparse.Namespace) -> Exit:
    """Reads the request itself: the remedies need it too, and stdin can be read only once."""
    request, documents = args.request, gathered(args.report, args.baseline, args.release)
    reading = keywords(args, read_request)
    deciding = keywords(args, swaygate.check)
    for name in (*reading, "report", "junit"):
        deciding.pop(name, None)
    try:
        with fresh_outputs(request, documents, args.subject, args.out, args.junit) as record:
            body = read_request(reports=gathered(args.report), **reading)
            found = swaygate.check(body, **deciding)
            is_refused = not found.passed and found.outcome != "inconclusive"
            remedies = swaygate.remedies(body) if is_refused and found.inputs.deployment else None
            step = verdicts.steps(found, remedies)
            add_to_job_summary(verdicts.as_markdown(request, found, step))
            record(found)
    except SwaygateError as error:
        add_to_job_summary(verdicts.error_as_markdown(request, str(error)))
        raise
    if args.json:
        show_json(found)
    else:
        print(verdicts.as_text(found, step))
    return exit_for(found)


def exit_for(verdict: Evaluation) -> Exit:
    if verdict.passed:
        return Exit.OK
    return Exit.INCONCLUSIVE if verdict.outcome == "inconclusive" else Exit.NOT_PASSED


def add_to_job_summary(markdown: str) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(path).open("a", encoding="utf-8") as summary:
            summary.write(markdown)


def on_misuse(words: list[str]) -> None:
    """Ends an earlier run's pass. These words may name anything, so no other file is touched."""
    from swaygate._certificates import junit

    for path in values_of("--out", words):
        remove_envelope(Path(path))
    for path in values_of("--junit", words):
        junit.end_earlier_pass(Path(path), "the command was not used as --help says")
