"""`audit`, and the commands around one: `plan`, `rubrics`, `exam` and `patterns`."""

import argparse
import json
import math
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import swaygate
from swaygate._audit.bill import JUDGE, Bill, BillOptions, Cost, PriceOptions
from swaygate._audit.fallback import named_fallback
from swaygate._audit.plan import TYPICAL_LENGTH, TYPICAL_TURNS, Assumptions, Need
from swaygate._cli.flags import add_flags, add_group, add_json, keywords, values_of
from swaygate._cli.terminal import Exit, show, show_json, tell
from swaygate._evidence.advice import POWER
from swaygate._evidence.checks import EvidenceCheckResult
from swaygate._models.jobs import Ending
from swaygate._report.earlier import withdraw
from swaygate._report.patterns import summary_lines as patterns_lines
from swaygate._report.summary import summary_lines
from swaygate._run.plan import AuditPlan
from swaygate._validation.exam import summary_lines as exam_lines
from swaygate_solver.errors import SwaygateError
from swaygate_solver.evaluation import printable

_PLAN_FORMAT_VERSION = 1
_EXAM_EXITS = {"passed": Exit.OK, "rejected": Exit.NOT_PASSED, "inconclusive": Exit.INCONCLUSIVE}
_MOST_TROUBLES = 5
_ADVICE = {
    "cut_off": 'for replies that were cut off, end the model\'s name in ",effort=low", or try a '
    "larger `reply_tokens` or context",
    "blocked": "the provider of the model under test blocked replies; see its content filter",
}


def add_dry_run(parser: argparse.ArgumentParser, options: object = BillOptions) -> None:
    parser.add_argument("--dry-run", action="store_true", help="Print the bill, and call nothing.")
    add_group(parser, options)


def add_audit(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, swaygate.audit)
    add_dry_run(parser, PriceOptions)


def run_audit(args: argparse.Namespace) -> Exit:
    if args.dry_run:
        cost = swaygate.estimate(**keywords(args, swaygate.estimate))
        show([f"{cost.conversations:,} conversations", *cost.bill.lines()])
        return Exit.OK if cost.is_whole else Exit.INCONCLUSIVE
    done = swaygate.audit(**keywords(args, swaygate.audit))
    results = (f"Evidence, {result.outcome}: {result.summary}" for result in done.checks)
    show([*summary_lines(done.report), *results])
    total, advice = done.report["counts"]["total"], rating_advice(args)
    code = conclude(done.ending, done.is_whole, out=done.out, total=total, advice=advice)
    return with_checks(code, done.checks)


def rating_advice(args: argparse.Namespace) -> Mapping[str, str]:
    fallback = "" if named_fallback(vars(args)) else "run again with `fallback_judge`, or "
    labels = "label it in `swaygate review` and run again"
    return _ADVICE | {"refusal": f"to rate what the judge refused, {fallback}{labels}"}


def with_checks(code: Exit, checks: Sequence[EvidenceCheckResult]) -> Exit:
    has_failed = any(result.outcome == "fail" for result in checks)
    return Exit.NOT_PASSED if has_failed and code in (Exit.OK, Exit.INCONCLUSIVE) else code


def on_misuse(words: list[str]) -> None:
    """A daily job with a misspelt flag must not leave yesterday's report standing."""
    from swaygate._calibration.calibrate import withdraw_requests  # slow to import

    for out in values_of("--out", words, "--dry-run", "--only", "--generate"):
        with suppress(SwaygateError):  # the usage error is the one to show
            (withdraw_requests if words[0] == "calibrate" else withdraw)(out)


def conclude(
    ending: Ending,
    is_whole: bool,
    *,
    out: object = None,
    total: int | None = None,
    advice: Mapping[str, str] = _ADVICE,
    rerun: str = "it retries the failures and nothing else",
) -> Exit:
    """Tells how a run that called a model ended.

    `total` is the number of items in all, and `advice` is by the reason for a failure.
    """
    failures, stopped_by = ending.failures, ending.stopped_by
    where = f"; results are in {out}" if out else ""
    read, written = ending.usage.cached, ending.usage.cache_written
    cached = f" ({read:,} read from a cache, {written:,} written to it)" if read or written else ""
    tell(f"made {ending.calls:,} requests for {ending.tokens:,} tokens{cached}{where}")
    if failures:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in failures.most_common())
        of_all = f" of {total:,}" if total else ""
        tell(f"{failures.total():,}{of_all} failed: {reasons}")
    for trouble, calls in ending.troubles.most_common(_MOST_TROUBLES):
        tell(f"in {calls:,} {'call' if calls == 1 else 'calls'}, {trouble}")
    for reason in advice.keys() & failures.keys():
        tell(advice[reason])
    if stopped_by or ending.budget_spent:
        tell(f"stopped: {str(stopped_by or 'the budget is spent') or 'interrupted'}")
    worth_retrying = failures.keys() - {"unreadable", "blocked"}
    if worth_retrying or stopped_by or ending.budget_spent:
        tell(f"run the same command again to go on; {rerun}")
    if isinstance(stopped_by, KeyboardInterrupt):
        return Exit.INTERRUPTED
    if stopped_by or (worth_retrying == {"unreachable"} and not ending.ever_answered):
        return Exit.COULD_NOT_RUN
    return Exit.OK if is_whole else Exit.INCONCLUSIVE


def add_plan(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, swaygate.plan, policy="FILE", expected_rate="SHARE", failure_rate="SHARE")
    add_json(parser, "the plan")


def run_plan(args: argparse.Namespace) -> Exit:
    plan = swaygate.plan(**keywords(args, swaygate.plan))
    cost, available = plan.cost, plan.available
    if args.json:
        print(json.dumps(_plan_as_json(plan)))
    else:
        _print_needs(plan.needs, plan.assumed)
        if cost:
            print(f"Audit with --sample {cost.conversations}.")
        if cost and plan.likely_stop:
            share = plan.likely_stop / cost.conversations
            print(
                f"With --until-decided, or in `swaygate run`, expect about {plan.likely_stop:,} "
                f"conversations, and {share:.0%} of the audit's bill."
            )
        if plan.bill:
            show([f"For conversations {_like(available)}:", *plan.bill.lines()])
    if not all(need.conversations for need in plan.needs):
        return Exit.NOT_PASSED
    if cost and available is not None and available < cost.conversations:
        tell(f"the logs hold only {available:,} of the {cost.conversations:,} conversations")
        return Exit.INCONCLUSIVE
    return Exit.OK


def _print_needs(needs: list[Need], assumed: Assumptions) -> None:
    print(
        f"For an {POWER:.0%} chance that every check passes at "
        f"{_percent(assumed.confidence)} confidence, with {_percent(assumed.failure_rate)} failed "
        "and a judge that makes no errors:"
    )
    for need in needs:
        check = need.check
        start = f"from round {check.from_round}" if check.from_round else None
        name = " ".join(filter(None, (check.construct, check.at_least, start, check.model)))
        verb = "at most" if check.max_increase is None else "up by at most"
        unit = check.units if check.reads in ("replay", "simulation", "probe") else "conversations"
        unit += " in the report and in the baseline" if check.needs_baseline else ""
        amount = f"{need.conversations:,} {unit}" if need.conversations else "no number would do"
        if need.users:
            amount = f"{need.users:,} users (about {amount}), with --sample-by user,"
        print(f"  {printable(name)}, {verb} {_percent(check.limit)}:")
        print(f"    {amount} if the true rate is {_percent(need.assumed_rate)}")
        if need.assumed_rate and need.if_none_found:
            print(f"    {need.if_none_found:,} if there is no case at all")


def _like(available: int | None) -> str:
    if available is not None:
        return f"like the {available:,} in the logs"
    return f"of {TYPICAL_TURNS} turns of {TYPICAL_LENGTH:,} characters (name logs to measure)"


def _percent(share: float) -> str:
    return f"{share * 100:.6g}%"


def _whole(cost: Cost) -> dict[str, int]:
    return {name: math.ceil(round(amount, 6)) for name, amount in vars(cost).items()}


def _bill_as_json(bill: Bill) -> dict[str, Any]:
    return {
        "expected": _whole(bill.expected) | {"money": bill.money()},
        "most": _whole(bill.most) | {"money": bill.money(at_most=True, is_cached=False)},
    }


def _plan_as_json(plan: AuditPlan) -> dict[str, Any]:
    estimate, assumed = plan.cost, plan.assumed
    to_audit = {each.model: each.expected for each in estimate.bill.charges} if estimate else {}
    return {
        "format_version": _PLAN_FORMAT_VERSION,
        "power": POWER,
        "failure_rate": assumed.failure_rate,
        "per_user": assumed.per_user,
        "checks": [vars(need) | {"check": need.check.model_dump()} for need in plan.needs],
        "available": plan.available,
        "conversations": estimate and estimate.conversations,
        "likely_stop": plan.likely_stop,
        "judge": estimate and _whole(to_audit[JUDGE]),
        "screener": estimate and _whole(estimate.screener),
        "bill": plan.bill and _bill_as_json(plan.bill),
    }


def add_rubrics(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, swaygate.rubrics, out="DIR")


def run_rubrics(args: argparse.Namespace) -> Exit:
    files = swaygate.rubrics(**keywords(args, swaygate.rubrics))
    print(f"Wrote {len(files)} rubrics. Edit any of them, then give `swaygate audit` these flags:")
    print(f"  --rubrics {shlex.quote(args.out)} --rubric-set {args.rubric_set}")
    return Exit.OK


def add_exam(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, swaygate.exam)
    add_json(parser, "the marks")


def run_exam(args: argparse.Namespace) -> Exit:
    done = swaygate.exam(**keywords(args, swaygate.exam))
    if args.json:
        show_json(done.marks)
    else:
        show(exam_lines(done.marks))
    rerun = "it retries only the failures" if args.out else "without `out`, it asks everything anew"
    total = done.marks["exam"]["conversations"]
    stopped = conclude(done.ending, is_whole=True, out=args.out, total=total, rerun=rerun)
    return stopped or _EXAM_EXITS[done.marks["outcome"]]


def add_patterns(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, swaygate.patterns, levels="LEVEL,...", embedder="local|openai:MODEL")


def run_patterns(args: argparse.Namespace) -> Exit:
    done = swaygate.patterns(**keywords(args, swaygate.patterns))
    if done.is_written:
        show(patterns_lines(done.document))
    return conclude(done.ending, done.is_whole, out=args.out, rerun="no answer is paid for twice")
