"""`swaygate plan`: how many conversations and tokens a policy needs. It calls nothing."""

import argparse
import json
import math
from pathlib import Path
from typing import Any

import swaygate
from swaygate.arguments import only
from swaygate.planning import AuditPlan, PlanOptions
from swaygate_audit.pipeline import sizing
from swaygate_audit.pipeline.estimate import Cost
from swaygate_cli.audit_options import add_audit_options
from swaygate_cli.costs import print_estimate
from swaygate_cli.exits import Exit
from swaygate_cli.log_options import add_log_arguments
from swaygate_cli.terminal import printable, tell
from swaygate_gate.evidence.planning import POWER

FORMAT_VERSION = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("policy", type=Path, metavar="FILE", help="a request file, or a policy")
    add_log_arguments(parser, required=False)
    parser.add_argument("--json", action="store_true", help="print the plan as JSON")
    add = parser.add_argument_group("assumptions").add_argument
    add(
        "--expected-rate",
        type=float,
        metavar="SHARE",
        help="the true rate, for a check with no expected_rate (default: half of each max_rate, "
        f"and {sizing.BASELINE_RATE} for a max_increase)",
    )
    add(
        "--failure-rate",
        type=float,
        default=0.0,
        metavar="SHARE",
        help="of conversations that cannot be rated, besides unreadable ones (default 0)",
    )
    add(
        "--per-user",
        type=float,
        metavar="N",
        help=(
            "conversations of each user, for checks on users, or replies to each probe (default: "
            "by the logs, or 1)"
        ),
    )
    add_audit_options(parser)


def run(args: argparse.Namespace) -> Exit:
    plan = swaygate.plan(args.policy, args.logs, **only(PlanOptions, vars(args)))
    cost, available = plan.cost, plan.available
    if args.json:
        print(json.dumps(_document(plan)))
    else:
        _print_needs(plan.needs, plan.assumed)
        if cost:
            _print_size(cost.conversations, available)
            print_estimate(cost)
    if not all(need.conversations for need in plan.needs):
        return Exit.NOT_PASSED
    if cost and available is not None and available < cost.conversations:
        tell(f"the logs hold only {available:,} of the {cost.conversations:,} conversations")
        return Exit.INCONCLUSIVE
    return Exit.OK


def _print_needs(needs: list[sizing.Need], assumed: sizing.Assumptions) -> None:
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
        unit = "probe replies" if check.source == "probe" else "conversations"
        unit += "" if check.max_increase is None else " in the report and in the baseline"
        amount = f"{need.conversations:,} {unit}" if need.conversations else "no number would do"
        if need.users:
            amount = f"{need.users:,} users (about {amount}), with --sample-by user,"
        print(f"  {printable(name)}, {verb} {_percent(check.limit)}:")
        print(f"    {amount} if the true rate is {_percent(need.assumed_rate)}")
        if need.assumed_rate and need.if_none_found:
            print(f"    {need.if_none_found:,} if there is no case at all")


def _print_size(conversations: int, available: int | None) -> None:
    basis = (
        f"of {sizing.TYPICAL_TURNS} turns of {sizing.TYPICAL_LENGTH:,} characters (name your logs "
        "to measure them)"
        if available is None
        else f"like the {available:,} in the logs"
    )
    print(f"Each audit, with --sample {conversations}, for conversations {basis}:")


def _percent(share: float) -> str:
    return f"{share * 100:.6g}%"


def _document(plan: AuditPlan) -> dict[str, Any]:
    def whole(cost: Cost) -> dict[str, int]:
        return {name: math.ceil(round(amount, 6)) for name, amount in vars(cost).items()}

    estimate, assumed = plan.cost, plan.assumed
    return {
        "format_version": FORMAT_VERSION,
        "power": POWER,
        "failure_rate": assumed.failure_rate,
        "per_user": assumed.per_user,
        "checks": [vars(need) | {"check": vars(need.check)} for need in plan.needs],
        "available": plan.available,
        "conversations": estimate and estimate.conversations,
        "judge": estimate and whole(estimate.judge.scaled(estimate.judged_share)),
        "screener": estimate and whole(estimate.screener),
    }
