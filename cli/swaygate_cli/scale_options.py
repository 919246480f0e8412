"""The audit's flags for large inputs: sampling, rate limits, a cluster and batches."""

import argparse
from contextlib import AbstractContextManager, nullcontext

from swaygate_audit.judges import Budget
from swaygate_audit.pipeline.engines.local import Engine
from swaygate_audit.pipeline.sampling import Sampling
from swaygate_audit.pipeline.settings import AuditSettings
from swaygate_cli.judge_options import judge_limits, positive_int, seconds
from swaygate_cli.terminal import tell
from swaygate_solver.errors import InvalidInput

DEFAULT_POLL = 30.0


def add_scale_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("large audits").add_argument
    add(
        "--sample",
        type=positive_int,
        metavar="N",
        help="audit N conversations drawn at random, weighted to stand for all",
    )
    add("--sample-by", choices=("month", "model"), help="split the sample evenly among these")
    add("--requests-per-minute", type=positive_int, metavar="N", help="over all workers")
    add("--tokens-per-minute", type=positive_int, metavar="N", help="over all workers")
    add("--scheduler", metavar="ADDRESS", help="run on Dask, such as tcp://127.0.0.1:8786")
    add("--batch", action="store_true", help="use the provider's batch API: slower, half the price")
    add(
        "--poll",
        type=seconds,
        metavar="SECONDS",
        help=f"between looks at a batch (default {DEFAULT_POLL:g})",
    )


def sampling(args: argparse.Namespace) -> Sampling | None:
    if args.sample_by and not args.sample:
        raise InvalidInput("needs --sample", "--sample-by")
    return Sampling(args.sample, args.sample_by, args.seed) if args.sample else None


def audit_engine(
    args: argparse.Namespace, settings: AuditSettings
) -> AbstractContextManager[Engine]:
    limits, rates = judge_limits(args), (args.requests_per_minute, args.tokens_per_minute)
    budget = Budget(args.max_calls, args.max_tokens, *rates)
    if args.poll and not args.batch:
        raise InvalidInput("needs --batch", "--poll")
    if args.batch:
        if args.scheduler is not None or any(rates):
            raise InvalidInput(
                "the provider schedules a batch, so leave out --scheduler and limits per minute",
                "--batch",
            )
        from swaygate_audit.pipeline.engines.batch import BatchEngine

        return nullcontext(BatchEngine(limits, budget, args.poll or DEFAULT_POLL, tell))
    if args.scheduler is not None:
        from swaygate_audit.pipeline.engines.dask import dask_engine

        return dask_engine(args.scheduler, settings, limits, budget, tell)
    return nullcontext(Engine(limits, budget))
