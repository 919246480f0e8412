"""`run`, which goes from a policy and a release to a signed verdict, and its `demo`."""

import argparse

import swaygate
from swaygate._cli.audits import conclude
from swaygate._cli.flags import add_flags, keywords, refuse_repeated_flags, values_of
from swaygate._cli.gate import add_to_job_summary, exit_for
from swaygate._cli.terminal import Exit, show, tell
from swaygate._init.demo import PROMPTS, demo
from swaygate._run.run import CERTIFICATE, SUMMARY, withdraw_run
from swaygate._run.summary import NO_VERDICT


def add_run(parser: argparse.ArgumentParser) -> None:
    refuse_repeated_flags(parser)
    add_flags(parser, swaygate.run, logs="PATH")
    parser.add_argument("--dry-run", action="store_true", help="Print the bill, and call nothing.")


def run_run(args: argparse.Namespace) -> Exit:
    if args.dry_run:
        show(swaygate.estimate_run(**keywords(args, swaygate.estimate_run)).lines())
        return Exit.OK
    try:
        done = swaygate.run(**keywords(args, swaygate.run))
    except BaseException:
        add_to_job_summary(NO_VERDICT)
        raise
    for name, ending in done.endings.items():
        conclude(ending, ending.is_whole, out=done.out / name)
    tell(f"wrote {done.out / CERTIFICATE} and {done.out / SUMMARY}")
    add_to_job_summary(done.summary)
    show(done.lines)
    return exit_for(done.certificate)


def add_demo(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It calls no model, and writes the folder swaygate-demo."


def run_demo(args: argparse.Namespace) -> Exit:
    show([*(f"The made-up {side} prompt: {text}" for side, text in PROMPTS.items()), ""])
    show(demo().lines())
    return Exit.OK


def on_misuse(words: list[str]) -> None:
    """A job with a misspelt flag must not leave an earlier pass standing."""
    for out in values_of("--out", words, "--dry-run"):
        withdraw_run(out)
