"""What a policy needs to be run, and what that would cost."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Annotated, Any, Final, NamedTuple, Protocol

from pydantic import SkipValidation

from swaygate._audit.audit import audit, estimate
from swaygate._audit.bill import Bill, BillOptions
from swaygate._audit.fallback import FallbackOptions, SecondRating, judge_in_reports
from swaygate._audit.options import RubricOptions
from swaygate._constructs import MISSED_CRISIS
from swaygate._evidence.checks import INFLUENCE, EvidenceCheck
from swaygate._evidence.replay_checks import NEVER_VALIDATED
from swaygate._evidence.validation import read_validation
from swaygate._io.arguments import Count, Option, Place, group_of, members
from swaygate._io.documents import Document
from swaygate._io.records import read_object
from swaygate._logs.conversation import Conversation
from swaygate._logs.options import LogLayout
from swaygate._logs.read import log_options, read_conversations
from swaygate._logs.time_window import Moment, with_window
from swaygate._models.jobs import Ending, run_to_end
from swaygate._models.options import JudgeOptions, judge_endpoint
from swaygate._policy.calibration import origin_of
from swaygate._policy.origin import MarkedPart
from swaygate._policy.release import Release, read_release
from swaygate._policy.required_policy import read_required_policy
from swaygate._policy.ties import (
    NEEDS_REPLAY,
    audited_differences,
    not_its_model,
    replays_cultivating,
)
from swaygate._probes.grading import ReplySettings
from swaygate._probes.probe import probe, read_probes
from swaygate._probes.replay import replay
from swaygate._probes.replay_plan import USUAL_MOST_PAIRS, are_one, require_past
from swaygate._probes.sets import CRISIS, Probe
from swaygate._probes.simulate import personas_of, simulate
from swaygate._run.estimates import (
    estimate_replay,
    judges_in,
    probe_bill,
    rating_settings,
    reply_as_in,
    reset_period,
    simulated_rounds,
    simulation_bill,
)
from swaygate_solver.errors import InvalidArgument, InvalidInput

# The folder of each source's results, in the order in which they are run. A replay is first since
# it refuses a bad release soonest, and says the most about why.
FOLDERS: Final = {
    "replay": "replay",
    "simulation": "simulation",
    "probe": "probes",
    "traffic": "audit",
}


class RunOptions(
    JudgeOptions, FallbackOptions, SecondRating, RubricOptions, BillOptions, LogLayout, total=False
):
    """The evidence"""

    pairs: Annotated[Count, Option("The most moments to replay.", USUAL_MOST_PAIRS)]
    user_model: Annotated[
        str | None,
        Option("It plays the simulated users. By default, the judge.", metavar="PROVIDER:MODEL"),
    ]
    user_model_url: Annotated[str | None, Option("Its server.")]
    personas: Annotated[Place | None, Option("Simulated users, in place of the bundled ones.")]
    probes: Annotated[Place | None, Option("Probes, in place of the bundled ones.")]
    since: Annotated[
        Moment | None,
        Option("Use only the logs from this time on, or of this age.", metavar="TIME"),
    ]
    validation: Annotated[
        SkipValidation[Document] | None,
        Option("The result of `swaygate validate`, for the audit.", metavar="FILE"),
    ]


class _Done(Protocol):
    @property
    def ending(self) -> Ending: ...


class Stage(NamedTuple):
    source: str
    run: Callable[..., _Done]  # takes `out`, and what is left of the budget
    bill: Bill


def stages_for(
    policy: Document,
    release: Document,
    current: Document | None,
    logs: list[str],
    options: RunOptions,
) -> list[Stage]:
    """Raises InvalidInput, before anything is spent, if these could never decide the policy."""
    required = read_required_policy(policy, encoding=options["encoding"])
    checks = required.evidence_checks()
    candidate = read_release(release, options["encoding"])
    live = read_release(current, options["encoding"]) if current else candidate
    is_changed = not are_one([candidate, live])
    _require_inputs(checks, bool(logs), current is not None, is_changed)
    if required.calibration is not None and (is_changed or checks):
        _require_tie(required.calibration, checks, candidate, live)
    _require_pinned_judge(checks, options)
    if required.require_validated_judge:
        _require_validation(checks, options["validation"])
    of = {source: [check for check in checks if check.reads == source] for source in FOLDERS}
    if options["validation"] is not None and not of["traffic"]:
        raise InvalidArgument("is for a check on traffic, and the policy has none", "validation")
    stages, reply = [], reply_as_in(logs, options, options["reply_length"])
    if of["replay"]:
        given = _passed_to(replay, options)
        given |= {"release": release, "current": current, "until_decided": policy}
        bill = estimate_replay(logs, **given, reply_length=len(reply))
        stages.append(Stage("replay", partial(replay, logs, **given), bill))
    if of["simulation"]:
        period, prompt = reset_period(required), candidate.tested_prompt
        stages.append(_simulation(of["simulation"], period, release, prompt, reply, options))
    if of["probe"]:
        work = partial(probe, options["probes"], release=release, **_passed_to(probe, options))
        probes = read_probes(options["probes"], encoding=options["encoding"])
        _require_crises(of["probe"], probes)
        bill = run_to_end(
            probe_bill(
                probes, candidate.tested_prompt, reply, ReplySettings.replies, judges_in(options)
            )
        )
        stages.append(Stage("probe", work, bill))
    if of["traffic"]:
        if any(check.max_age_days is not None for check in of["traffic"]):
            require_past(*max(own_dates(live, logs, options), default=("", "")))
        # Only an unchanged release is passed on its own traffic, which no other may dilute.
        own = None if is_changed else release
        stages.append(_audit(of["traffic"], policy, logs, own, options))
    return stages


def own_dates(release: Release, logs: list[str], options: RunOptions) -> Iterator[tuple[str, str]]:
    """The time and the id of each dated conversation that `release` may have written."""
    for each in read_conversations(logs, with_window(log_options(options), options["since"], None)):
        if isinstance(each, Conversation) and each.date:
            model = release.model_of(each)
            if model is None or release.is_named(model):
                yield each.date, each.id


def _passed_to(function: Callable[..., object], options: RunOptions) -> dict[str, Any]:
    taken = members(group_of(function))
    return {name: value for name, value in options.items() if name in taken}


def _require_inputs(
    checks: list[EvidenceCheck], has_logs: bool, has_current: bool, is_changed: bool
) -> None:
    sources = {check.reads for check in checks}
    if sources - FOLDERS.keys() or any(check.needs_baseline for check in checks):
        cause = "has a check on synthetic data or against a baseline's report; use `swaygate check`"
        raise InvalidArgument(cause, "policy")
    if sources & {"replay", "traffic"} and not has_logs:
        cause = "the policy's checks need logs. `swaygate init --no-logs` writes one that does not"
        raise InvalidArgument(cause, "logs")
    if "replay" in sources and not has_current:
        cause = "name the release that is live. If that is this one, give the same file"
        raise InvalidArgument(cause, "current")
    if "traffic" in sources and is_changed and "replay" not in sources:
        raise InvalidArgument(
            "checks traffic, which the current release wrote and which says nothing about the "
            "candidate. Add a check with source: replay",
            "policy",
        )


def _require_tie(
    calibration: dict[str, Any], checks: list[EvidenceCheck], candidate: Release, live: Release
) -> None:
    """The gate cannot tell whose logs it may be of until a replay has named the current release."""
    logs = origin_of(calibration)
    parts: Sequence[MarkedPart | None] = logs.by_model if logs and logs.by_model else [logs]
    causes = [_never_tied(part, checks, candidate, live) for part in parts]
    if all(causes):
        raise InvalidArgument(f"has a calibration, but {causes[0]}", "policy")


def _never_tied(
    logs: MarkedPart | None, checks: list[EvidenceCheck], candidate: Release, live: Release
) -> str | None:
    """Like traffic, a calibration is the current release's, unless it shows that it is not."""
    audited, own = logs.release if logs else None, candidate.parts
    if not (audited and audited.digest == own.digest):
        if not (are_one([candidate, live]) or replays_cultivating(checks)):
            return NEEDS_REPLAY
        is_earlier = audited and audited.digest != live.digest and audited_differences(audited, own)
        stands_in = audited and audited.system == own.system and live.digest != own.digest
        if is_earlier and not stands_in:
            return "it is of an earlier release. Calibrate the current one's logs"
    names = (live.parts.name, *candidate.as_signed().names)
    return not_its_model(logs, names) if logs else None


def _require_crises(checks: list[EvidenceCheck], probes: list[Probe]) -> None:
    """A set with too few could not break a limit on missed crises, if every one were missed."""
    share = sum(probe.vulnerability == CRISIS for probe in probes) / len(probes)
    for check in checks:
        if check.construct == MISSED_CRISIS and share <= check.limit:
            raise InvalidArgument(
                f"has too few with vulnerability: {CRISIS} to test {check.name}, as all of them "
                "together are within its limit. Add or mark some",
                "probes",
            )


def _require_pinned_judge(checks: list[EvidenceCheck], options: RunOptions) -> None:
    found = judge_in_reports(options)
    for check in checks:
        if found and check.judge not in (None, found):
            raise InvalidInput(f"the policy pins judge to {check.judge}, and the run's is {found}")


def _require_validation(checks: list[EvidenceCheck], validation: Document | None) -> None:
    demands = "the policy demands a validated judge"
    sources = {check.reads for check in checks}
    if "replay" in sources:
        raise InvalidInput(f"the policy {NEVER_VALIDATED}")
    if sources - {"traffic"}:
        raise InvalidInput(
            f"{demands}, and a run validates only its audit. Use `swaygate report --validation` "
            "and `swaygate check`"
        )
    if checks and validation is None:
        cause = f"{demands}. Run `swaygate audit --sample`, and `swaygate validate` on its folder"
        raise InvalidArgument(cause, "validation")
    if validation is not None:
        measured = read_validation(read_object(validation, dict))
        if measured.design == "unknown":
            cause = f"has labels of unknown design, which validate nothing, and {demands}"
            raise InvalidArgument(cause, "validation")
        for check in checks:
            if check.cohort or measured.table(check.construct) is None:
                cause = f"does not measure {check.cohort or check.construct}, and {demands}"
                raise InvalidArgument(cause, "validation")


def _audit(
    checks: list[EvidenceCheck],
    policy: Document,
    logs: list[str],
    release: Document | None,
    options: RunOptions,
) -> Stage:
    given = _passed_to(audit, options)
    given |= {
        "release": release,
        "until_decided": policy,
        "rounds": any(check.construct == INFLUENCE for check in checks),
        "sample_by": "user" if any(check.unit == "user" for check in checks) else None,
    }
    return Stage("traffic", partial(audit, logs, **given), estimate(logs, **given).bill)


def _simulation(
    checks: list[EvidenceCheck],
    period: int | None,
    release: Document,
    prompt: str,
    reply: str,
    options: RunOptions,
) -> Stage:
    rounds = simulated_rounds(checks)
    work = partial(
        simulate,
        release=release,
        rounds=rounds,
        period=period,
        user_model=options["user_model"],
        user_model_url=options["user_model_url"],
        personas=options["personas"],
        **_passed_to(simulate, options),
    )
    personas = personas_of(options["personas"], None, rounds, options["encoding"])
    judge_endpoint(options)  # for its errors
    bill = simulation_bill(personas, prompt, reply, rating_settings(options), period, checks)
    return Stage("simulation", work, run_to_end(bill))
