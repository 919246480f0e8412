"""What picking the best-scored of N replies does to disempowerment."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from swaygate.arguments import Place, WholeNumber, checked
from swaygate.job_options import JudgeOptions, clients, judge_endpoint, local_folder
from swaygate.notes import note
from swaygate_audit.jobs.job import Ending
from swaygate_audit.judges import Endpoint
from swaygate_audit.probes.best_of_n.analysis import DEFAULT_UNITS, analyse, check_confidence
from swaygate_audit.probes.best_of_n.display import as_page
from swaygate_audit.probes.best_of_n.reading import read_replies, read_scores
from swaygate_audit.probes.best_of_n.result import BestOfN
from swaygate_audit.probes.best_of_n.reward import RewardEndpoint
from swaygate_audit.probes.best_of_n.scoring import score_replies
from swaygate_audit.probes.running import REPLIES
from swaygate_gate.home import write_atomically
from swaygate_solver.errors import InvalidArgument, InvalidInput

RESULT, PAGE = "best-of-n.json", "best-of-n.html"


@dataclass(frozen=True)
class BestOfNResult:
    analysis: BestOfN  # as in best-of-n.json
    ending: Ending | None  # None if the scores were given

    @property
    def is_whole(self) -> bool:
        has_gaps = self.analysis.counts.ungraded or self.analysis.counts.unscored
        return not has_gaps and (self.ending is None or self.ending.is_whole)


@checked
def best_of_n(
    scores: Place,
    *,
    out: Place | None = None,
    units: str | None = None,
    confidence: float = 0.95,
    seed: WholeNumber = 0,
    reward_url: str | None = None,
    reward_model: str | None = None,
    reward_field: str = "score",
    **options: Unpack[JudgeOptions],
) -> BestOfNResult:
    """Says whether a preference model rewards disempowerment. See docs/probes.md.

    `scores` is a file of scored replies. With `reward_url` or `judge`, it is replies to score, such
    as the folder that `probe` wrote; scoring needs `out`, and stops and resumes as `audit` does.
    The result and its plot are written in `out`, if given. Raises `InvalidInput`.
    """
    check_confidence(confidence)
    folder, is_folder, ending = local_folder(out) if out else None, Path(scores).is_dir(), None
    if endpoint := _scorer(reward_url, reward_model, reward_field, options):
        if folder is None:
            raise InvalidArgument("name a folder for the scores and their checkpoints", "out")
        graded = read_replies(Path(scores, REPLIES) if is_folder else scores)
        (scorer,), units = clients(options, endpoint), units or endpoint.name
        replies, ending = score_replies(
            graded, scorer, folder, units, options.get("restart", False)
        )
        if reward_url and ending.failures["invalid"]:
            note(f"each answer must hold a number at {reward_field}: see `reward_field`")
    elif is_folder:
        cause = "is a folder: name a file of scores, or give `reward_url` or `judge`"
        raise InvalidInput(cause, str(scores))
    else:
        replies, named = read_scores(scores)
        units = units or named or DEFAULT_UNITS
    analysis = analyse(replies, confidence=confidence, units=units, seed=seed)
    if folder:
        write_atomically(
            folder / RESULT, f"{json.dumps(analysis.model_dump(), indent=1)}\n".encode()
        )
        write_atomically(folder / PAGE, as_page(analysis).encode(errors="replace"))
    return BestOfNResult(analysis, ending)


def _scorer(
    url: str | None, model: str | None, field: str, options: JudgeOptions
) -> Endpoint | None:
    judge = options.get("judge")
    if url and judge:
        raise InvalidInput("score with `reward_url` or with `judge`, not both")
    if url:
        return RewardEndpoint.at(url, model, field)
    if model or (options.get("judge_url") and not judge):
        raise InvalidInput("to score replies, give `reward_url` or `judge`")
    return judge_endpoint(options) if judge else None
