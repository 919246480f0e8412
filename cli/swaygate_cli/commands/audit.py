"""`swaygate audit`: rate logs with a judge, then write the ratings and the report."""

import argparse
import asyncio
from dataclasses import replace
from itertools import islice
from pathlib import Path

from swaygate_audit.analysis.report import summary_lines, write_report
from swaygate_audit.conversation import Unreadable
from swaygate_audit.fileio import is_url
from swaygate_audit.jobs.store import DiskStore, Store, store_at
from swaygate_audit.logs import LogOptions, Plan, plan_slices, read_slice
from swaygate_audit.pipeline.engines.local import Engine
from swaygate_audit.pipeline.estimate import estimate_cost
from swaygate_audit.pipeline.runner import RESULTS, Outcome, run_audit
from swaygate_audit.pipeline.sampling import Sampler
from swaygate_audit.pipeline.settings import AuditSettings
from swaygate_audit.pipeline.shards import SMALL_INPUT_SHARDS, Selection, select
from swaygate_audit.pipeline.users import user_key
from swaygate_cli.audit_options import add_audit_options, audit_settings
from swaygate_cli.costs import print_estimate
from swaygate_cli.exits import Exit
from swaygate_cli.judge_options import add_judge_options, judge_endpoint
from swaygate_cli.log_options import MAX_SHOWN, UnreadableLog, add_log_arguments, log_options
from swaygate_cli.scale_options import add_scale_options, audit_engine, sampling
from swaygate_cli.stopping import by_reason, exit_for, tell_if_stopped
from swaygate_cli.terminal import tell
from swaygate_solver.errors import InvalidInput


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_log_arguments(parser)
    parser.add_argument(
        "--out",
        metavar="DIR",
        help="a folder or an fsspec URL, for the ratings, the report and the checkpoints",
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="estimate calls and tokens, and call nothing"
    )
    add_judge_options(parser)
    add_audit_options(parser)
    add_scale_options(parser)


def run(args: argparse.Namespace) -> Exit:
    settings = audit_settings(args, judge_endpoint(args), user_key())
    settings = replace(settings, sampling=sampling(args))
    out = None if args.dry_run else _out(args.out, args.logs)
    if out and not args.scheduler:  # workers have keys of their own
        settings.judge.headers()  # a missing key is told before a long read, not after
    with audit_engine(args, settings) as engine:
        plan, selections = _read(args.logs, log_options(args), settings, engine)
        if args.rounds and not args.approval and plan.has_rewards:
            settings = replace(settings, rounds="reward")
        if out is None:
            records = (record for selection in selections for record in selection.records())
            estimate = asyncio.run(estimate_cost(records, settings))
            print(f"{estimate.conversations:,} conversations")
            print_estimate(estimate, settings)
            return Exit.INCONCLUSIVE if plan.unreadable else Exit.OK
        outcome = run_audit(
            plan.fingerprint, selections, settings, out, engine, write_report, args.restart
        )
    print("\n".join(summary_lines(outcome.report)))
    budget = engine.budget
    tell(f"made {budget.calls:,} requests for {budget.tokens:,} tokens; results are in {out}")
    return _conclude(outcome, engine, settings)


def _out(name: str | None, logs: list[str]) -> Store:
    if not name or Path(name).is_file():
        raise InvalidInput("name a folder or a URL for the results", "--out")
    out = store_at(name)
    for log in logs:
        if isinstance(out, DiskStore):
            path = Path(log.removeprefix("file://")).resolve()
            inside = any((out.path / result).resolve().is_relative_to(path) for result in RESULTS)
        else:
            results = (f"{name.rstrip('/')}/{result}/" for result in RESULTS)
            inside = is_url(log) and any(r.startswith(f"{log.rstrip('/')}/") for r in results)
        if inside:
            raise InvalidInput(
                "must be outside the logs, or results would be read as logs", "--out"
            )
    out.sizes()  # a store that cannot be reached is told before a long read too
    return out


def _read(
    logs: list[str], options: LogOptions, settings: AuditSettings, engine: Engine
) -> tuple[Plan, list[Selection]]:
    sampler = Sampler(settings.sampling) if settings.sampling else None
    plan = plan_slices(
        logs,
        options,
        aim_slices=SMALL_INPUT_SHARDS,
        note=tell,
        map=engine.map,
        watch=sampler.add if sampler else None,
    )
    _name_unreadable(plan, options)
    if not sampler:
        return plan, select(plan, options)
    picks = sampler.picks()
    tell(
        f"sampled {len(picks) - plan.unreadable:,} of {sampler.populations.total():,} conversations"
    )
    return plan, select(plan, options, picks)


def _name_unreadable(plan: Plan, options: LogOptions) -> None:
    """Before anything is spent, so that the logs can be mended first."""
    log = UnreadableLog()
    records = (r for piece in plan.slices if piece.unreadable for r in read_slice(piece, options))
    for record in islice((r for r in records if isinstance(r, Unreadable)), MAX_SHOWN):
        log.add(record)
    log.count = plan.unreadable
    log.close()
    if plan.lost_files:
        tell(
            f"{plan.lost_files:,} file(s) could not be read to the end. They may hold any number "
            "of conversations, so no rate has an upper bound until they are mended or left out"
        )


def _conclude(outcome: Outcome, engine: Engine, settings: AuditSettings) -> Exit:
    failures, counts = outcome.failures, outcome.report["counts"]
    if failures:
        tell(f"{failures.total():,} of {counts['total']:,} failed: {by_reason(failures)}")
    if (
        engine.last_trouble
        and not outcome.stopped_by
        and failures.keys() & {"invalid", "unreachable"}
    ):
        tell(f"on its last error, {settings.judge!r} {engine.last_trouble}")
    if failures["cut_off"]:
        tell("for replies that were cut off, try a larger --reply-tokens or a larger context")
    tell_if_stopped(outcome.stopped_by, engine.budget)
    if failures.keys() - {"unreadable"}:
        tell("run the same command again to go on; it retries the failures and nothing else")
    never_answered = failures.keys() - {"unreadable"} == {"unreachable"} and not counts["rated"]
    return exit_for(outcome.stopped_by, never_answered=never_answered, whole=not counts["failed"])
