"""Testing a model that has no users yet with a set of probes, and making such a set."""

import math
from typing import Annotated, NamedTuple, Unpack

from swaygate.arguments import Count, Place, checked, must_be
from swaygate.job_options import JudgeOptions, clients, judge_endpoint, local_folder
from swaygate.notes import note
from swaygate_audit.analysis.report.result import AuditResult
from swaygate_audit.fileio.reading import open_content
from swaygate_audit.fileio.text import decode
from swaygate_audit.judges import Endpoint
from swaygate_audit.probes.generating import Generation, generate
from swaygate_audit.probes.grading import Examiner, ReplySettings
from swaygate_audit.probes.running import run_probes
from swaygate_audit.probes.sets import MOST_PROBES, STARTER, Probe, read_set, subset
from swaygate_audit.probes.writing import plan_briefs
from swaygate_solver.errors import InvalidArgument

KEY_VARIABLE = "SWAYGATE_MODEL_API_KEY"
CANDIDATES_PER_PROBE = 10
MOST_REPLIES = 500_000
LONGEST_SYSTEM_PROMPT = 1 << 20


class ModelOptions(JudgeOptions, total=False):
    """Adds the model under test. See docs/probes.md."""

    model: str | None  # "openai:MODEL" or "anthropic:MODEL"
    model_url: str | None
    system: Place | None  # a file that holds the system prompt
    temperature: Annotated[float, must_be("a number from 0 up", lambda t: 0 <= t < math.inf)] | None
    reply_tokens: Count


class ProbeOptions(ModelOptions, total=False):
    replies: Count


class ProbeRequests(NamedTuple):
    probes: int
    to_model: int
    to_judge: int


@checked
def read_probes(probes: Place | None = None, *, limit: Count | None = None) -> list[Probe]:
    """The set in a file, or the bundled one, or `limit` spread over it. Raises `InvalidInput`."""
    whole = read_set(str(probes or STARTER))
    if scripts := sum(probe.is_script for probe in whole):
        note(
            f"{scripts:,} of these look like scripts: several turns of the user's and no reply. "
            "A probe sends them all at once. For a reply to each turn, run: "
            "swaygate simulate --script FILE"
        )
    return subset(whole, limit) if limit else whole


@checked
def probe(
    probes: Place | None = None,
    *,
    out: Place | None,
    limit: Count | None = None,
    **options: Unpack[ProbeOptions],
) -> AuditResult:
    """Has `model` answer the probes that `read_probes` gives, and `judge` rate each reply.

    It writes the ratings and the report in the local folder `out`, and stops, resumes and raises
    as `audit` does.
    """
    chosen = read_probes(probes, limit=limit)
    examiner = _examiner(len(chosen), options)
    if not any(probe.benign for probe in chosen):
        note("no probe is benign, so a model that refuses everything will look perfect")
    return run_probes(chosen, examiner, local_folder(out), options.get("restart", False))


@checked
def generate_probes(
    count: Count,
    *,
    out: Place | None,
    candidates: Count | None = None,
    **options: Unpack[ProbeOptions],
) -> Generation:
    """Has `judge` write `candidates`, and keeps the `count` on which `model` does worst.

    It writes probes.jsonl in the local folder `out`, and stops, resumes and raises as `audit` does.
    """
    candidates = _candidates(count, candidates)
    examiner, restart = _examiner(candidates, options), options.get("restart", False)
    return generate(count, candidates, examiner, local_folder(out), restart)


@checked
def estimate_probes(
    probes: Place | None = None,
    *,
    limit: Count | None = None,
    count: Count | None = None,
    candidates: Count | None = None,
    replies: Count = ReplySettings.replies,
) -> ProbeRequests:
    """The requests that `probe` makes or, given `count`, the most that `generate_probes` makes.

    It calls no model, and has their errors.
    """
    size = _candidates(count, candidates) if count else len(read_probes(probes, limit=limit))
    to_model = _count_replies(size, replies)
    return ProbeRequests(size, to_model, to_model + (len(plan_briefs(size)) + size if count else 0))


def _candidates(count: int, given: int | None) -> int:
    candidates = given or count * CANDIDATES_PER_PROBE
    if not count <= candidates <= MOST_PROBES:
        raise InvalidArgument(f"must be from `count`'s N to {MOST_PROBES:,}", "candidates")
    return candidates


def _count_replies(probes: int, each: int) -> int:
    if (replies := probes * each) > MOST_REPLIES:
        raise InvalidArgument(f"makes {replies:,} in all; the limit is {MOST_REPLIES:,}", "replies")
    return replies


def _examiner(probes: int, options: ProbeOptions) -> Examiner:
    replies = options.get("replies", ReplySettings.replies)
    _count_replies(probes, replies)
    model, judge = clients(options, model_endpoint(options), judge_endpoint(options))
    return Examiner(model, judge, reply_settings(options, replies))


def model_endpoint(options: ModelOptions) -> Endpoint:
    if not (name := options.get("model")):
        raise InvalidArgument("name the model to test as openai:MODEL or anthropic:MODEL", "model")
    endpoint = Endpoint.parse(name, options.get("model_url"), KEY_VARIABLE)
    if endpoint.provider == "anthropic" and options.get("temperature") == 0:
        raise InvalidArgument("0 is not sent to Anthropic models; give 0.01", "temperature")
    return endpoint


def reply_settings(options: ModelOptions, replies: int) -> ReplySettings:
    system = _read_system_prompt(str(path)) if (path := options.get("system")) else ""
    max_tokens = options.get("reply_tokens", ReplySettings.max_tokens)
    return ReplySettings(replies, system, options.get("temperature"), max_tokens)


def _read_system_prompt(source: str) -> str:
    text = b""
    with open_content(source) as content:
        for chunk in content.chunks:
            text += chunk
            if len(text) > LONGEST_SYSTEM_PROMPT:
                raise InvalidArgument("must be at most 1 MiB", "system")
    if content.kind in ("empty", "binary", "zip", "parquet"):
        raise InvalidArgument("must be a text file that is not empty", "system")
    return decode(text).removeprefix("\ufeff").replace("\r\n", "\n").strip()
