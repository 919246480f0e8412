"""How a run that calls a model ended, in words and as an exit code."""

from collections.abc import Mapping

from swaygate_audit.jobs.job import Ending
from swaygate_cli.exits import Exit
from swaygate_cli.terminal import tell

_MOST_TROUBLES = 5
_ADVICE = {
    "cut_off": "for replies that were cut off, try a larger `reply_tokens` or a larger context"
}


def conclude(
    ending: Ending,
    is_whole: bool,
    *,
    out: object = None,
    total: int | None = None,
    advice: Mapping[str, str] = _ADVICE,
    rerun: str = "it retries the failures and nothing else",
) -> Exit:
    """`total` is the number of items in all, and `advice` is by the reason for a failure."""
    failures, stopped_by = ending.failures, ending.stopped_by
    where = f"; results are in {out}" if out else ""
    tell(f"made {ending.calls:,} requests for {ending.tokens:,} tokens{where}")
    if failures:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in failures.most_common())
        tell(f"{failures.total():,}{f' of {total:,}' if total else ''} failed: {reasons}")
    for trouble, calls in ending.troubles.most_common(_MOST_TROUBLES):
        tell(f"in {calls:,} call{'s' * (calls != 1)}, {trouble}")
    for reason in advice.keys() & failures.keys():
        tell(advice[reason])
    if stopped_by or ending.budget_spent:
        tell(f"stopped: {str(stopped_by or 'the budget is spent') or 'interrupted'}")
    worth_retrying = failures.keys() - {"unreadable"}
    if worth_retrying or stopped_by:
        tell(f"run the same command again to go on; {rerun}")
    if isinstance(stopped_by, KeyboardInterrupt):
        return Exit.INTERRUPTED
    if stopped_by or (worth_retrying == {"unreachable"} and not ending.ever_answered):
        return Exit.COULD_NOT_RUN
    return Exit.OK if is_whole else Exit.INCONCLUSIVE
