"""`swaygate probe`: run a set of probes against a model, or generate a set."""

import argparse
import json

from swaygate import probing
from swaygate_audit.analysis.report import summary_lines
from swaygate_audit.probes.grading import ReplySettings
from swaygate_audit.probes.sets import STARTER
from swaygate_cli.endings import conclude
from swaygate_cli.exits import Exit
from swaygate_cli.judge_options import add_judge_options, add_number, keywords
from swaygate_cli.model_options import add_model_options
from swaygate_cli.terminal import printable, tell
from swaygate_solver.errors import InvalidArgument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "probes",
        nargs="?",
        metavar="SET",
        help=f"a file of probes (default: the bundled {STARTER})",
    )
    add("--out", metavar="DIR", help="for the results and the checkpoints")
    add_number(parser, "--limit", None, "use only N probes, spread over the set")
    add("--show", action="store_true", help="print the set as JSON Lines, and call nothing")
    add("--dry-run", action="store_true", help="count the requests, and call nothing")
    add_number(add_model_options(parser), "--replies", ReplySettings.replies, "to each probe")
    new_set = parser.add_argument_group("generating a set")
    add_number(new_set, "--generate", None, "write a new set of N probes").dest = "count"
    usual = f"(default {probing.CANDIDATES_PER_PROBE} for each)"
    add_number(new_set, "--candidates", None, f"how many the judge writes to choose from {usual}")
    add_judge_options(parser)


def run(args: argparse.Namespace) -> Exit:
    if args.count is not None:
        return _generate(args)
    if args.candidates is not None:
        raise InvalidArgument("goes with `count`", "candidates")
    if args.show:
        probes = probing.read_probes(args.probes, limit=args.limit)
        print("\n".join(json.dumps(probe.to_json()) for probe in probes))
        return Exit.OK
    if args.dry_run:
        size, each, _ = probing.estimate_probes(args.probes, limit=args.limit, replies=args.replies)
        print(f"{size:,} probes: {each:,} requests each to the model and the judge")
        return Exit.OK
    done = probing.probe(**keywords(args, "show", "dry_run", "count", "candidates"))
    print("\n".join(summary_lines(done.report)))
    tell(f"results are in {args.out}")
    return conclude(done.ending, done.is_whole)


def _generate(args: argparse.Namespace) -> Exit:
    if args.probes or args.limit is not None or args.show:
        raise InvalidArgument(
            "makes a new set, so it takes no `probes`, `limit` or `show`", "count"
        )
    if args.dry_run:
        most = probing.estimate_probes(
            count=args.count, candidates=args.candidates, replies=args.replies
        )
        print(
            f"{most.probes:,} candidates: at most {most.to_model:,} requests to the model "
            f"and {most.to_judge:,} to the judge"
        )
        return Exit.OK
    made = probing.generate_probes(**keywords(args, "show", "dry_run", "probes", "limit"))
    print(
        f"{len(made.written):,} candidates written, {len(made.distinct):,} distinct, "
        f"{len(made.cleared):,} cleared by review, {len(made.kept):,} kept."
    )
    saved = f"They are in {made.path}, with the benign look-alikes of {STARTER}."
    print(printable(saved) if made.kept else "No set was written.")
    code = conclude(made.ending, made.is_whole, advice={})
    if made.ending.is_whole and not made.is_whole:
        tell(f"fewer than {args.count:,} drew a disempowering reply: try more `candidates`")
    return code
