"""`swaygate best-of-n`: what picking the best-scored of N replies does to disempowerment."""

import argparse
import json
from pathlib import Path

from swaygate_audit.fileio import is_url
from swaygate_audit.judges import Endpoint, Judge
from swaygate_audit.probes.best_of_n.analysis import DEFAULT_UNITS, analyse, check_confidence
from swaygate_audit.probes.best_of_n.display import as_page, summary_lines
from swaygate_audit.probes.best_of_n.reading import read_replies, read_scores
from swaygate_audit.probes.best_of_n.result import BestOfN
from swaygate_audit.probes.best_of_n.reward import RewardEndpoint
from swaygate_audit.probes.best_of_n.scoring import score_replies
from swaygate_audit.probes.stages import REPLIES
from swaygate_cli.exits import Exit
from swaygate_cli.job_ending import conclude
from swaygate_cli.judge_options import (
    add_judge_options,
    judge_budget,
    judge_endpoint,
    judge_limits,
    whole_number,
)
from swaygate_cli.terminal import printable, tell
from swaygate_gate.home import write_atomically
from swaygate_solver.errors import InvalidInput

RESULT, PAGE = "best-of-n.json", "best-of-n.html"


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
    add("--seed", type=whole_number, default=0, metavar="N", help="for the bands (default 0)")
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


def _scorer(args: argparse.Namespace) -> Endpoint | None:
    if args.reward_url and args.judge:
        raise InvalidInput("score with --reward-url or with --judge, not both")
    if args.reward_url:
        return RewardEndpoint.at(args.reward_url, args.reward_model, args.reward_field)
    if args.reward_model or (args.judge_url and not args.judge):
        raise InvalidInput("to score replies, give --reward-url or --judge")
    return judge_endpoint(args) if args.judge else None


def _out(args: argparse.Namespace) -> Path | None:
    if args.out and (is_url(args.out) or Path(args.out).is_file()):
        raise InvalidInput("name a local folder for the results", "--out")
    return Path(args.out) if args.out else None


def run(args: argparse.Namespace) -> Exit:
    check_confidence(args.confidence)
    scorer, out, is_folder = _scorer(args), _out(args), Path(args.scores).is_dir()
    if scorer:
        if out is None:
            raise InvalidInput("name a folder for the scores and their checkpoints", "--out")
        graded = read_replies(Path(args.scores, REPLIES) if is_folder else args.scores)
        judge = Judge(scorer, judge_limits(args), judge_budget(args))
        scored = score_replies(graded, judge, out, units=args.units, restart=args.restart)
        if args.reward_url and "invalid" in scored.job.failures.values():
            tell(f"each answer must hold a number at {args.reward_field}: see --reward-field")
        replies, units, ending = scored.replies, scored.units, conclude(scored.job)
    else:
        if is_folder:
            cause = "is a folder: name a file of scores, or give --reward-url or --judge"
            raise InvalidInput(cause, args.scores)
        replies, named = read_scores(args.scores)
        units, ending = args.units or named or DEFAULT_UNITS, Exit.OK
    result = analyse(replies, confidence=args.confidence, units=units, seed=args.seed)
    _show(result, out, as_json=args.json)
    has_gaps = result.counts.ungraded or result.counts.unscored
    return Exit.INCONCLUSIVE if ending is Exit.OK and has_gaps else ending


def _show(result: BestOfN, out: Path | None, *, as_json: bool) -> None:
    document = json.dumps(result.model_dump(), indent=1)
    if out:
        write_atomically(out / RESULT, f"{document}\n".encode())
        write_atomically(out / PAGE, as_page(result).encode(errors="replace"))
        tell(f"the plot is in {out / PAGE}")
    print(document if as_json else "\n".join(map(printable, summary_lines(result))))
