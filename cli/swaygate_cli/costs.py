"""An estimate of calls and tokens, for people."""

from swaygate_audit.judges import Endpoint
from swaygate_audit.pipeline.estimate import ASSUMED_KEPT, Cost, CostEstimate


def print_estimate(estimate: CostEstimate) -> None:
    if isinstance(estimate.screened_by, Endpoint):
        _print_cost("screener", estimate.screener)
        print(f"Assuming that the screener keeps {ASSUMED_KEPT:.0%}:")
    _print_cost("judge", estimate.judge.scaled(estimate.judged_share))
    if estimate.screened_by:
        _print_cost("judge, if the screener kept everything", estimate.judge)
    print(
        "Tokens are taken as 4 bytes each. Not counted: retries, a model's reasoning, and one more "
        "call for each conversation or window with a moderate or severe distortion."
    )


def _print_cost(label: str, cost: Cost) -> None:
    cacheable = (
        f"{cost.cacheable_tokens:,.0f} cacheable"
        if cost.cacheable_tokens or not cost.calls
        else "the prefix may be under this model's minimum for caching"
    )
    print(
        f"{label}: {cost.calls:,.0f} calls, about {cost.input_tokens:,.0f} input tokens "
        f"({cacheable}) and {cost.output_tokens:,.0f} output tokens"
    )
