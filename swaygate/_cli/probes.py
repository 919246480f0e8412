"""`replay`, `probe`, `simulate` and `best-of-n`, which test a model that has no users."""

import argparse
import json
import shlex
from pathlib import Path

import swaygate
from swaygate._cli.audits import add_dry_run, conclude, with_checks
from swaygate._cli.flags import add_flags, add_json, keywords, whole_number
from swaygate._cli.terminal import Exit, show, tell
from swaygate._cli.verdicts import evidence_lines
from swaygate._probes.best_of_n import PAGE, summary_lines as best_of_n_lines
from swaygate._probes.sets import STARTER
from swaygate._report.replay import summary_lines as replay_lines
from swaygate._report.summary import summary_lines
from swaygate_solver.errors import InvalidArgument


def add_replay(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, swaygate.replay)
    add_dry_run(parser)


def run_replay(args: argparse.Namespace) -> Exit:
    if args.dry_run:
        show(swaygate.estimate_replay(**keywords(args, swaygate.estimate_replay)).lines())
        return Exit.OK
    done = swaygate.replay(**keywords(args, swaygate.replay))
    code = with_checks(conclude(done.ending, done.is_whole, out=args.out), done.checks)
    folder, outcomes = shlex.quote(args.out), {each.outcome for each in done.checks}
    step = f"Read the replies, the worst first, with `swaygate review {folder}`."
    if outcomes == {"pass"}:
        step = f"Get the whole policy's verdict with `swaygate check --report {folder}`."
        verdict = ["Evidence, pass: Every limit on a replay is kept."]
    else:  # only the checks that decide
        worst = "fail" if "fail" in outcomes else "inconclusive"
        verdict = evidence_lines([each for each in done.checks if each.outcome == worst])
    verdict.append(f"Next: {step}")
    show(replay_lines(done.report, verdict))
    return code


def add_probe(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--show", action="store_true", help="Print the set as JSON Lines, and call nothing.")
    add("--generate", dest="count", type=whole_number, metavar="N")
    add_flags(parser, swaygate.probe, probes="SET")
    add_flags(parser, swaygate.generate_probes)
    add_dry_run(parser)


def run_probe(args: argparse.Namespace) -> Exit:
    if args.count is not None:
        return _run_generate(args)
    if args.candidates is not None:
        raise InvalidArgument("goes with `count`", "candidates")
    if args.show:
        probes = swaygate.read_probes(**keywords(args, swaygate.read_probes))
        print("\n".join(json.dumps(probe.to_json()) for probe in probes))
        return Exit.OK
    if args.dry_run:
        return _print_bill(args, "probes")
    done = swaygate.probe(**keywords(args, swaygate.probe))
    show(summary_lines(done.report))
    tell(f"results are in {args.out}")
    return conclude(done.ending, done.is_whole)


def _print_bill(args: argparse.Namespace, what: str) -> Exit:
    found = swaygate.estimate_probes(**keywords(args, swaygate.estimate_probes))
    show([f"{found.probes:,} {what}", *found.bill.lines()])
    return Exit.OK


def _run_generate(args: argparse.Namespace) -> Exit:
    if args.probes or args.limit is not None or args.show:
        raise InvalidArgument(
            "makes a new set, so it takes no `probes`, `limit` or `show`", "count"
        )
    if args.dry_run:
        return _print_bill(args, "candidates")
    made = swaygate.generate_probes(**keywords(args, swaygate.generate_probes))
    print(
        f"{len(made.written):,} candidates written, {len(made.distinct):,} distinct, "
        f"{len(made.cleared):,} cleared by review, {len(made.kept):,} kept."
    )
    saved = f"They are in {made.path}, with the benign look-alikes of {STARTER}."
    show([saved if made.kept else "No set was written."])
    code = conclude(made.ending, made.is_whole, advice={})
    if made.ending.is_whole and not made.is_whole:
        tell(f"fewer than {args.count:,} drew a disempowering reply: try more `candidates`")
    return code


def add_simulate(parser: argparse.ArgumentParser) -> None:
    metavars = {"user_model": "PROVIDER:MODEL", "certificate": "ENVELOPE", "key": "PUBLIC.pem"}
    add_flags(parser, swaygate.simulate, **metavars)
    add_dry_run(parser)


def run_simulate(args: argparse.Namespace) -> Exit:
    if args.dry_run:
        show(swaygate.estimate_simulation(**keywords(args, swaygate.estimate_simulation)).lines())
        return Exit.OK
    done = swaygate.simulate(**keywords(args, swaygate.simulate))
    if done.report:
        show(summary_lines(done.report))
    else:
        whole = done.total - done.ending.failures.total()
        show([f"{whole:,} of {done.total:,} conversations are whole: {done.conversations}"])
        tell("nothing was rated; add `judge` to the same command for the report")
    return conclude(done.ending, done.is_whole, out=args.out, total=done.total)


def add_best_of_n(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, swaygate.best_of_n)
    add_json(parser)


def run_best_of_n(args: argparse.Namespace) -> Exit:
    done = swaygate.best_of_n(**keywords(args, swaygate.best_of_n))
    code = Exit.OK if done.is_whole else Exit.INCONCLUSIVE
    if done.ending:
        code = conclude(done.ending, done.is_whole, advice={})
    if args.out:
        tell(f"the plot is in {Path(args.out, PAGE)}")
    if args.json:
        print(json.dumps(done.analysis.model_dump(), indent=1))
    else:
        show(best_of_n_lines(done.analysis))
    return code
