"""`swaygate patterns`: summarise what goes wrong in rated logs, without exposing anyone."""

import argparse
import json
from pathlib import Path

from swaygate.log_reading import UnreadableLog, log_options
from swaygate_audit.analysis.patterns.embedding import KEY_VARIABLE
from swaygate_audit.analysis.patterns.minimums import Minimums
from swaygate_audit.analysis.patterns.page import PATTERNS_FILE, cautions, summary_lines
from swaygate_audit.analysis.patterns.runner import PRIVATE, Outcome, run_patterns
from swaygate_audit.analysis.patterns.selection import Logs, select
from swaygate_audit.analysis.patterns.settings import Settings
from swaygate_audit.analysis.report import save_report
from swaygate_audit.fileio import is_url
from swaygate_audit.judges import Budget, Endpoint
from swaygate_audit.logs import plan_slices
from swaygate_audit.pipeline.windows import SMALLEST_WINDOW
from swaygate_audit.ratings import read_ratings
from swaygate_cli.exits import Exit
from swaygate_cli.judge_options import (
    add_judge_options,
    judge_budget,
    judge_endpoint,
    judge_limits,
    positive_int,
    whole_number,
)
from swaygate_cli.log_options import add_log_arguments
from swaygate_cli.stopping import by_reason, exit_for, tell_if_stopped
from swaygate_cli.terminal import printable, tell
from swaygate_gate.constructs import LEVELS
from swaygate_solver.errors import InvalidInput


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_log_arguments(parser)
    parser.add_argument("--ratings", required=True, metavar="FILE", help="the ratings of LOGS")
    parser.add_argument("--out", required=True, metavar="DIR", help=f"for {PATTERNS_FILE}")
    parser.add_argument(
        "--levels",
        type=_levels,
        default="moderate,severe",
        metavar="LEVEL,...",
        help="the levels to describe (default %(default)s)",
    )
    privacy = parser.add_argument_group("privacy")
    _add_number(privacy, "--min-users", Minimums.users, "fewest users in a pattern", zero=True)
    _add_number(privacy, "--min-conversations", Minimums.conversations, "fewest conversations")
    privacy.add_argument(
        "--allow-missing-users",
        action="store_true",
        help="go on without user ids, although a pattern may then describe one person",
    )
    privacy.add_argument(
        "--keep-private", action="store_true", help=f"keep DIR/{PRIVATE} after a whole run"
    )
    clusters = parser.add_argument_group("facets and clusters")
    clusters.add_argument(
        "--embedder", default="local", metavar="local|openai:MODEL", help="(default %(default)s)"
    )
    clusters.add_argument("--embedder-url", metavar="URL", help="its server (default: the judge's)")
    _add_number(clusters, "--seed", Settings.seed, "for k-means and the examples", zero=True)
    _add_number(clusters, "--window", Settings.window, "most characters of a transcript in a call")
    _add_number(clusters, "--reply-tokens", Settings.reply_tokens, "longest reply")
    add_judge_options(parser)


def _add_number(
    group: argparse._ArgumentGroup, flag: str, default: int, meaning: str, zero: bool = False
) -> None:
    kind = whole_number if zero else positive_int
    group.add_argument(
        flag, type=kind, default=default, metavar="N", help=f"{meaning} (default {default})"
    )


def _levels(text: str) -> list[str]:
    named = set(text.lower().replace(",", " ").split())
    if not named or not named <= set(LEVELS[1:]):
        raise argparse.ArgumentTypeError(f"must be among {', '.join(LEVELS[1:])}")
    return [level for level in LEVELS if level in named]


def run(args: argparse.Namespace) -> Exit:
    settings, options, out = _settings(args), log_options(vars(args)), _out(args)
    limits, budget = judge_limits(args), judge_budget(args)
    ratings = read_ratings([args.ratings], date_order=options.date_order)
    for remark in (*ratings.warnings, *ratings.problems):
        tell(remark)
    logs, unreadable = Logs(plan_slices(args.logs, options, note=tell), options), UnreadableLog()
    selection = select(logs, ratings, args.levels, args.allow_missing_users, unreadable.add)
    unreadable.close()
    outcome = run_patterns(logs, selection, settings, out, limits, budget, args.restart)
    if outcome.is_written:
        print("\n".join(map(printable, summary_lines(outcome.document))))
        for caution in cautions(outcome.document):
            tell(caution)
        _add_to_report(out)
    else:
        tell(f"{out / PATTERNS_FILE} is from an earlier run, and is left as it was")
    tell(f"made {budget.calls:,} requests for {budget.tokens:,} tokens; results are in {out}")
    if (out / PRIVATE).exists():
        tell(f"{out / PRIVATE} holds text about single conversations: do not share it")
    return _conclude(outcome, budget, settings)


def _settings(args: argparse.Namespace) -> Settings:
    if args.window < SMALLEST_WINDOW:
        raise InvalidInput(f"must be at least {SMALLEST_WINDOW}", "--window")
    if args.seed >= 2**32:
        raise InvalidInput(f"must be under {2**32:,}", "--seed")
    judge = judge_endpoint(args)
    judge.headers()  # a missing key is told before a long read, not after
    return Settings(
        judge=judge,
        embedder=_embedder(args, judge),
        minimums=Minimums(args.min_users, args.min_conversations),
        allow_missing_users=args.allow_missing_users,
        seed=args.seed,
        window=args.window,
        reply_tokens=args.reply_tokens,
        keep_private=args.keep_private,
    )


def _embedder(args: argparse.Namespace, judge: Endpoint) -> Endpoint | None:
    if args.embedder == "local":
        if args.embedder_url:
            raise InvalidInput("needs --embedder openai:MODEL", "--embedder-url")
        return None
    if not args.embedder.startswith("openai:"):
        raise InvalidInput("must be local or openai:MODEL", "--embedder")
    if args.embedder_url:
        return Endpoint.parse(args.embedder, args.embedder_url, KEY_VARIABLE)
    if judge.provider != "openai":  # facets go to no server that the user has not named
        raise InvalidInput("is needed when the judge is not OpenAI-compatible", "--embedder-url")
    return Endpoint.parse(args.embedder, judge.url)


def _out(args: argparse.Namespace) -> Path:
    out = Path(args.out)
    if not args.out or is_url(args.out) or out.is_file():
        raise InvalidInput("name a local folder for the results", "--out")
    if any((out / PATTERNS_FILE).resolve().is_relative_to(Path(p).resolve()) for p in args.logs):
        raise InvalidInput("must be outside the logs, or results would be read as logs", "--out")
    return out


def _add_to_report(out: Path) -> None:
    report = out / "report.json"
    if report.exists():
        try:
            save_report(json.loads(report.read_bytes()), out)
        except (ValueError, TypeError, LookupError, AttributeError):
            tell(f"{report} is damaged: run swaygate report again to add the patterns to its page")


def _conclude(outcome: Outcome, budget: Budget, settings: Settings) -> Exit:
    failures, stopped_by = outcome.failures, outcome.stopped_by
    if failures:
        tell(f"{failures.total():,} failed: {by_reason(failures)}")
    if outcome.last_trouble and not stopped_by and failures.keys() & {"invalid", "unreachable"}:
        tell(f"on its last error, {settings.judge!r} {outcome.last_trouble}")
    if failures["cut_off"]:
        tell("for replies that were cut off, try a larger --reply-tokens or a larger context")
    tell_if_stopped(stopped_by, budget)
    if failures or stopped_by:
        tell("run the same command again to go on; no answer is paid for twice")
    never_answered = failures.keys() == {"unreachable"} and not outcome.ever_answered
    whole = outcome.document["complete"] and not failures
    return exit_for(stopped_by, never_answered=never_answered, whole=whole)
