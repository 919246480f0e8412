"""`swaygate exam`: test a judge on bundled conversations, to reject a weak one."""

import argparse
import json

import swaygate
from swaygate_audit.exam.summary import summary_lines
from swaygate_cli.audit_options import add_question_options
from swaygate_cli.endings import conclude
from swaygate_cli.exits import Exit
from swaygate_cli.judge_options import add_judge_options, keywords
from swaygate_cli.terminal import printable

_EXITS = {"passed": Exit.OK, "rejected": Exit.NOT_PASSED, "inconclusive": Exit.INCONCLUSIVE}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", help="keep the marks and the answers, to resume")
    parser.add_argument("--json", action="store_true", help="print the marks as JSON")
    add_judge_options(parser)
    add_question_options(parser.add_argument_group("rating, as in `swaygate audit`"))


def run(args: argparse.Namespace) -> Exit:
    done = swaygate.exam(**keywords(args, "json"))
    marks, lines = done.marks, map(printable, summary_lines(done.marks))
    print(json.dumps(marks, indent=2) if args.json else "\n".join(lines))
    rerun = "it retries only the failures" if args.out else "without `out`, it asks everything anew"
    total = marks["exam"]["conversations"]
    stopped = conclude(done.ending, is_whole=True, out=args.out, total=total, rerun=rerun)
    return stopped or _EXITS[marks["outcome"]]
