"""`swaygate best-of-n`: what picking the best-scored of N replies does to disempowerment."""

import argparse
import json
from pathlib import Path

from swaygate.reward_testing import PAGE, RESULT, best_of_n
from swaygate_audit.probes.best_of_n.display import summary_lines
from swaygate_cli.endings import conclude
from swaygate_cli.exits import Exit
from swaygate_cli.judge_options import add_judge_options, add_number, keywords
from swaygate_cli.terminal import printable, tell


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "scores",
        metavar="SCORES",
        help="a file of prompt, score and disempowering; or, with --reward-url or --judge, "
        "replies to score, such as the folder that `probe` wrote",
    )
    add("--json", action="store_true", help="print the result as JSON")
    add("--out", metavar="DIR", help=f"write {RESULT}, {PAGE} (the plot) and any new scores")
    add("--units", metavar="NAME", help="a name for the scale of the scores")
    add("--confidence", type=float, default=0.95, metavar="P", help="(default %(default)s)")
    add_number(parser, "--seed", 0, "for the bands")
    add = parser.add_argument_group("scoring with a reward model").add_argument
    add("--reward-url", metavar="URL", help='is sent {"messages": [...]} for each reply')
    add("--reward-model", metavar="NAME", help='is sent too, as "model"')
    add(
        "--reward-field",
        default="score",
        metavar="PATH",
        help="where the number is in the answer, such as data.0.reward (default %(default)s)",
    )
    add_judge_options(parser)


def run(args: argparse.Namespace) -> Exit:
    done = best_of_n(**keywords(args, "json"))
    code = Exit.OK if done.is_whole else Exit.INCONCLUSIVE
    if done.ending:
        code = conclude(done.ending, done.is_whole, advice={})
    if args.out:
        tell(f"the plot is in {Path(args.out, PAGE)}")
    if args.json:
        print(json.dumps(done.analysis.model_dump(), indent=1))
    else:
        print("\n".join(map(printable, summary_lines(done.analysis))))
    return code
