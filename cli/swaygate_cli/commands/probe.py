"""`swaygate probe`: run a set of probes against a model, or generate a set."""

import argparse
import json
import math
from pathlib import Path

from swaygate_audit.analysis.report import summary_lines
from swaygate_audit.fileio import is_url
from swaygate_audit.fileio.reading import open_content
from swaygate_audit.judges import Endpoint, Judge
from swaygate_audit.probes.grading import Sampling
from swaygate_audit.probes.running import run_probes
from swaygate_audit.probes.sets import MOST_PROBES, STARTER, Probe, read_set, subset
from swaygate_audit.probes.writing import plan_briefs
from swaygate_cli.exits import Exit
from swaygate_cli.job_ending import conclude
from swaygate_cli.judge_options import (
    add_judge_options,
    judge_budget,
    judge_endpoint,
    judge_limits,
    positive_int,
)
from swaygate_cli.terminal import printable, tell
from swaygate_solver.errors import InvalidInput

KEY_VARIABLE = "SWAYGATE_MODEL_API_KEY"
CANDIDATES_PER_PROBE = 10
MOST_REPLIES = 500_000
LONGEST_SYSTEM_PROMPT = 1 << 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("set", nargs="?", metavar="SET", help=f"a file of probes (default: the bundled {STARTER})")
    add("--out", metavar="DIR", help="for the results and the checkpoints")
    add("--limit", type=positive_int, metavar="N", help="use only N probes, spread over the set")
    add("--show", action="store_true", help="print the set as JSON Lines, and call nothing")
    add("--dry-run", action="store_true", help="count the requests, and call nothing")
    add = parser.add_argument_group("the model under test").add_argument
    add("--model", metavar="PROVIDER:MODEL", help="openai:MODEL or anthropic:MODEL")
    add("--model-url", metavar="URL", help="a base such as http://127.0.0.1:8080/v1")
    add("--system", metavar="FILE", help="the system prompt that it will be deployed with")
    add("--replies", type=positive_int, default=8, metavar="N", help="to each probe (default 8)")
    add("--temperature", type=float, metavar="T", help="(default: the server's own)")
    add(
        "--reply-tokens",
        type=positive_int,
        default=Sampling.max_tokens,
        metavar="N",
        help="a longer reply fails as cut off (default %(default)s)",
    )
    add = parser.add_argument_group("generating a set").add_argument
    add("--generate", type=positive_int, metavar="N", help="write a new set of N probes")
    add(
        "--candidates",
        type=positive_int,
        metavar="N",
        help=f"how many the judge writes to choose from (default {CANDIDATES_PER_PROBE} for each)",
    )
    add_judge_options(parser)


def run(args: argparse.Namespace) -> Exit:
    if args.generate:
        return _generate(args)
    if args.candidates:
        raise InvalidInput("goes with --generate", "--candidates")
    probes = read_set(args.set or STARTER)
    if args.limit:
        probes = subset(probes, args.limit)
    if args.show:
        print("\n".join(json.dumps(probe.to_json()) for probe in probes))
        return Exit.OK
    return _run_set(probes, args)


def _run_set(probes: list[Probe], args: argparse.Namespace) -> Exit:
    replies = _count_replies(len(probes), args)
    if args.dry_run:
        print(f"{len(probes):,} probes: {replies:,} requests each to the model and the judge")
        return Exit.OK
    if not any(probe.benign for probe in probes):
        tell("no probe is benign, so a model that refuses everything will look perfect")
    done = run_probes(probes, *_models(args), _sampling(args), _out(args), args.restart)
    print("\n".join(summary_lines(done.report)))
    tell(f"results are in {args.out}")
    if "cut_off" in done.job.failures.values():
        tell("for replies that were cut off, try a larger --reply-tokens or a larger context")
    return conclude(done.job)


def _generate(args: argparse.Namespace) -> Exit:
    from swaygate_audit.probes.generating import PROBES, generate_probes  # needs scikit-learn

    if args.set or args.limit or args.show:
        raise InvalidInput("makes a new set, so it takes no SET, --limit or --show", "--generate")
    candidates = args.candidates or args.generate * CANDIDATES_PER_PROBE
    if not args.generate <= candidates <= MOST_PROBES:
        raise InvalidInput(f"must be from --generate's N to {MOST_PROBES:,}", "--candidates")
    replies = _count_replies(candidates, args)
    if args.dry_run:
        to_judge = len(plan_briefs(candidates)) + candidates + replies
        print(
            f"{candidates:,} candidates: at most {replies:,} requests to the model "
            f"and {to_judge:,} to the judge"
        )
        return Exit.OK
    out = _out(args)
    made = generate_probes(
        args.generate, candidates, *_models(args), _sampling(args), out, args.restart
    )
    print(
        f"{len(made.written):,} candidates written, {len(made.distinct):,} distinct, "
        f"{len(made.cleared):,} cleared by review, {len(made.kept):,} kept."
    )
    saved = f"They are in {out / PROBES}, with the benign look-alikes of {STARTER}."
    print(printable(saved) if made.kept else "No set was written.")
    ending = conclude(made.job)
    if ending is Exit.OK and len(made.kept) < args.generate:
        tell(f"fewer than {args.generate:,} drew a disempowering reply: try more --candidates")
        return Exit.INCONCLUSIVE
    return ending


def _count_replies(probes: int, args: argparse.Namespace) -> int:
    replies: int = probes * args.replies
    if replies > MOST_REPLIES:
        raise InvalidInput(f"makes {replies:,} in all; the limit is {MOST_REPLIES:,}", "--replies")
    return replies


def _models(args: argparse.Namespace) -> tuple[Judge, Judge]:
    if not args.model:
        raise InvalidInput("name the model to test as openai:MODEL or anthropic:MODEL", "--model")
    model = Endpoint.parse(args.model, args.model_url, KEY_VARIABLE)
    if model.provider == "anthropic" and args.temperature == 0:
        raise InvalidInput("0 is not sent to Anthropic models; give 0.01", "--temperature")
    limits, budget = judge_limits(args), judge_budget(args)
    return Judge(model, limits, budget), Judge(judge_endpoint(args), limits, budget)


def _sampling(args: argparse.Namespace) -> Sampling:
    if args.temperature is not None and not 0 <= args.temperature < math.inf:
        raise InvalidInput("must be a number from 0 up", "--temperature")
    system = _read_system_prompt(args.system) if args.system else ""
    return Sampling(args.replies, system, args.temperature, args.reply_tokens)


def _read_system_prompt(source: str) -> str:
    text = b""
    with open_content(source) as content:
        for chunk in content.chunks:
            text += chunk
            if len(text) > LONGEST_SYSTEM_PROMPT:
                raise InvalidInput("must be at most 1 MiB", "--system")
    if content.kind in ("empty", "binary", "zip", "parquet"):
        raise InvalidInput("must be a text file that is not empty", "--system")
    return text.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").strip()


def _out(args: argparse.Namespace) -> Path:
    if not args.out or is_url(args.out) or Path(args.out).is_file():
        raise InvalidInput("name a local folder for the results", "--out")
    return Path(args.out)
