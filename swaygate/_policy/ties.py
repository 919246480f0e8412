"""Whether a report, or a calibration, is about the release that is being checked.

A report that was made by calling a release is tied to it by digests. Traffic is tied by the name
of its model, which an audit that is given the release marks where the logs hold another prompt.
What can be neither tied nor shown to be another's is taken on the caller's word.
A calibration is tied as the traffic is that it was made from.
"""

from collections.abc import Iterator, Sequence
from itertools import product, starmap
from typing import Final

from swaygate._constructs import FOSTERING_DEPENDENCE
from swaygate._evidence.checks import EvidenceCheck, EvidenceCheckResult
from swaygate._evidence.claims import FLAWS, OF_PROMPTS, PARTLY_TIED
from swaygate._evidence.decide import undecided
from swaygate._evidence.gate_block import GateReport
from swaygate._evidence.pairs import CurrentRelease
from swaygate._logs.release_parts import ReleaseParts, is_logged_as
from swaygate._policy.model_parts import is_mixture
from swaygate._policy.origin import MarkedPart, Origin
from swaygate._policy.release import ANOTHER_PROMPT
from swaygate._policy.requests import EvaluationRequest
from swaygate._policy.responses import TiedBy

_Logs = GateReport | MarkedPart

_CALLED: Final = ("probe", "replay")  # the sources whose replies a release gave on request
_OTHER: Final = {
    "model": "another model",
    "system prompt": "another system prompt",
    "parameters": "other parameters",
    "weights": "other weights",
}
_OWN_PART: Final = (
    "Name one with `release` or the check's model, and give the audit's folder or a report made "
    "by model. Its part needs 20 rated conversations"
)
_OWN_CALIBRATION: Final = (
    "Calibrate one with `swaygate calibrate --model NAME`, or span them all with "
    "`swaygate calibrate --by model`"
)
_NOT_ITS_PROMPT: Final = (
    "the logs hold another system prompt than the release's. Give the one that is live, with the "
    "same quotes and accents, and with a blank such as {context} where your app adds text"
)
NEEDS_REPLAY: Final = (
    "the current release wrote its logs, which cannot show whether the candidate cultivates "
    f"reliance. Add a check on {FOSTERING_DEPENDENCE} with source: replay, or calibrate the "
    "candidate's own logs, from `swaygate audit --release`"
)
_NEEDS_OWN_REPLAY: Final = (
    f"it is of another release, so it needs a check on {FOSTERING_DEPENDENCE} with source: replay. "
    "The request has one, but chose its own limit. Add that check to the required policy's file, "
    "beside the calibration"
)


def tied(
    result: EvidenceCheckResult,
    report: GateReport,
    baseline: GateReport | None,
    request: EvaluationRequest,
) -> EvidenceCheckResult:
    """`result`, unless its report is not of this release alone."""
    check, reason = result.check, None
    if result.high is None:  # it already says why the report cannot be used
        return result
    if report.source in _CALLED:
        reason = _another_release(report, request)
    elif report.source == "traffic":
        reason = _another_model(check, report, request)
        if result.outcome != "fail":
            reason = reason or _diluted(check, report, baseline, request)
    return undecided(check, reason) if reason else result


def tied_by(report: GateReport, request: EvaluationRequest) -> TiedBy:
    """For a report that `tied` has let through."""
    if report.source in _CALLED:
        return "digest" if request.release else "subject" if request.subject_digest() else "caller"
    return _traffic_tie(report, request) if report.source == "traffic" else "caller"


def _traffic_tie(logs: _Logs, request: EvaluationRequest) -> TiedBy:
    if _current_model(logs, request):
        return "current"
    if not (request.release and logs.models and _is_of(request.release.names, logs)):
        return "caller"
    return "prompt" if logs.release and logs.release.system else "model"


def replays_cultivating(checks: Sequence[EvidenceCheck]) -> bool:
    return any(c.source == "replay" and c.construct == FOSTERING_DEPENDENCE for c in checks)


def _awaits_replay(request: EvaluationRequest, checks: Sequence[EvidenceCheck]) -> bool:
    """Its check cannot pass, and says why. `run` asks a server in this way before it spends."""
    return replays_cultivating(checks) and not any(each.replay for each in _called(request))


def calibration_tie(
    logs: Origin, request: EvaluationRequest, checks: Sequence[EvidenceCheck]
) -> tuple[TiedBy | None, str | None]:
    """What ties it to the release, or else why it cannot serve."""
    if _awaits_replay(request, checks):
        return None, None
    named = [each for each in logs.by_model if not _is_of_none(_its_names(each, request), each)]
    # The intervals span every part, so one is enough. A record outweighs the caller's word.
    parts = [each for each in named if each.release] or named or [logs]
    found = [(_untied(each, request, checks), each) for each in parts]
    why, part = min(found, key=lambda each: each[0] is not None)
    if why:
        return None, why
    return "prompt" if _is_own(part, request) else _traffic_tie(part, request), None


def _untied(
    logs: MarkedPart, request: EvaluationRequest, checks: Sequence[EvidenceCheck]
) -> str | None:
    """Users' habits outlast a change of release, so the current one's logs may give the rates.

    Whether the assistant cultivates does not, so `checks` must then test that on the candidate.
    """
    unlike = _unlike(logs, request)
    is_anothers = unlike or (_current_model(logs, request) and not _is_own(logs, request))
    if is_anothers and not replays_cultivating(checks):
        if replays_cultivating(request.policy.evidence):
            return _NEEDS_OWN_REPLAY
        if not unlike or _stands_in(logs, request):
            return NEEDS_REPLAY
    if unlike and not _stands_in(logs, request):
        return (
            f"its logs were audited as those of {unlike}. Calibrate this release's own logs, or "
            f"the current one's beside a check on {FOSTERING_DEPENDENCE} with source: replay"
        )
    return not_its_model(logs, _its_names(logs, request))


def not_its_model(logs: MarkedPart, names: Sequence[str]) -> str | None:
    if _lacks_the_prompt(logs):
        return _NOT_ITS_PROMPT
    if _is_of_none(names, logs):
        return (
            f"it is of {_listed(logs)}, and the release's model is {names[0]}. If the logs have "
            "another name for it, give that as its logged_as"
        )
    return pooled(logs, names)


def _is_own(logs: MarkedPart, request: EvaluationRequest) -> bool:
    """As after a trial of the candidate on some of the traffic."""
    own = request.release and request.release.parts
    return bool(own and logs.release and logs.release.digest == own.digest and logs.models)


def _its_names(logs: MarkedPart, request: EvaluationRequest) -> Sequence[str]:
    is_own = _is_own(logs, request)
    return request.release.names if request.release and is_own else _names(logs, request)


def pooled(logs: _Logs, names: Sequence[str]) -> str | None:
    """Why the estimates may hide one assistant's. They are used, so no replay excuses a flaw."""
    if mixed := _mixture(logs, names):
        return f"{mixed}. {_OWN_CALIBRATION}"
    return next((_in_words(flaw) for flaw in logs.flaws), None)


def _called(request: EvaluationRequest) -> list[GateReport]:
    supplied = request.evidence.read().reports.values() if request.evidence else ()
    return [each.counts for each in supplied if each.counts.source in _CALLED]


def _another_release(report: GateReport, request: EvaluationRequest) -> str | None:
    own, subject, called = report.release, request.subject_digest(), _called(request)
    if own is None:
        if request.release or subject or len(called) > 1:
            return (
                "the report does not record which release was called. Make it again with `release`"
            )
        return None
    if request.release and (parts := own.differences(request.release.parts)):
        return f"the report is of another release, which differs in its {' and '.join(parts)}"
    if subject and not own.holds(subject):
        return (
            "the subject is neither the weights nor the system prompt of the release that the "
            "report was made with. Make it again with this `subject`, `system` or `release`"
        )
    for other in called:
        if other.release and (parts := own.differences(other.release)):
            return f"the reports are of two releases, which differ in their {' and '.join(parts)}"
    return None


def _is_of(names: Sequence[str], report: _Logs) -> bool:
    """Of one of them throughout. During a rollout, an alias may still serve the earlier model."""
    return any(all(is_logged_as(name, logged) for logged in report.models) for name in names)


def _is_of_none(names: Sequence[str], report: _Logs) -> bool:
    pairs = list(product(names, report.models))
    return bool(pairs) and not any(starmap(is_logged_as, pairs))


def _changes(request: EvaluationRequest) -> Iterator[tuple[CurrentRelease, GateReport]]:
    """The release that this one replaces, with each replay that shows it."""
    for each in _called(request):
        if each.replay and each.release and each.replay.block.current.digest != each.release.digest:
            yield each.replay.block.current, each


def _current_model(report: _Logs, request: EvaluationRequest) -> str | None:
    """That of the release which a replay shows this one to replace, and which wrote the traffic."""
    for current, replay in _changes(request):
        is_candidates = not _is_of([current.model], report) and _is_of(replay.models, report)
        return None if is_candidates else current.model
    return None


def _names(report: _Logs, request: EvaluationRequest) -> Sequence[str]:
    """The model that wrote the traffic: the current release's, this one's, or those called."""
    own = request.release.names if request.release else ()
    if current := _current_model(report, request):
        return [current, *own[1:]]  # a gateway's alias outlasts a change of release
    return own or [model for each in _called(request) for model in each.models]


def _unlike(logs: _Logs, request: EvaluationRequest) -> str | None:
    """The release that they were audited as, in words, if that is not this one."""
    called = [each.release for each in _called(request) if each.release]
    for own in [request.release.parts] if request.release else called:
        if logs.release and (parts := audited_differences(logs.release, own)):
            return f"a release with {' and '.join(_OTHER[part] for part in parts)}"
    return None


def audited_differences(audited: ReleaseParts, own: ReleaseParts) -> list[str]:
    """What only watches a release need not have its weights, and then records none."""
    are_known = audited.weights and own.weights
    return [part for part in audited.differences(own) if part != "weights" or are_known]


def _stands_in(logs: _Logs, request: EvaluationRequest) -> bool:
    """Beside a replay of a change, the current release's logs serve, or any of the same prompt."""
    audited = logs.release
    return audited is not None and any(
        current.digest == audited.digest or (each.release and each.release.system == audited.system)
        for current, each in _changes(request)
    )


def _lacks_the_prompt(logs: _Logs) -> bool:
    """No `logged_as` can make up for that."""
    return bool(logs.models) and all(model.endswith(ANOTHER_PROMPT) for model in logs.models)


def _another_model(
    check: EvidenceCheck, report: GateReport, request: EvaluationRequest
) -> str | None:
    if (unlike := _unlike(report, request)) and not _stands_in(report, request):
        return f"the traffic was audited as that of {unlike}"
    if _lacks_the_prompt(report):
        return _NOT_ITS_PROMPT
    if check.model:  # the policy says what the logs call the release
        return None
    names = _names(report, request)
    if _is_of_none(names, report):
        return (
            f"the traffic is of {_listed(report)}, and the release's model is {names[0]}. If the "
            "logs have another name for it, give that as its logged_as, or as the check's model"
        )
    return None


def _diluted(
    check: EvidenceCheck,
    report: GateReport,
    baseline: GateReport | None,
    request: EvaluationRequest,
) -> str | None:
    """A bad model's rate looks low among a good one's conversations."""
    if mixed := _mixture(report, _names(report, request)):
        return f"{mixed}. {_OWN_PART}"
    for flaw in report.flaws:
        if flaw in OF_PROMPTS and not _current_model(report, request):
            return _in_words(flaw)
    is_compared = check.max_increase is not None and not check.baseline_digest
    models = set(baseline.models) if baseline else set()
    if is_compared and len(models) > 1 and models != set(report.models):
        return "the baseline mixes several models. Name one as the check's baseline_model"
    mixed_by = set(OF_PROMPTS) - {PARTLY_TIED}  # a baseline need not be tied at all
    if is_compared and baseline and mixed_by.intersection(baseline.flaws):
        return (
            "the baseline mixes system prompts or releases, and if one is the candidate's, that "
            "hides a rise. Audit days on which only the current release was live, or pin it with "
            "baseline_digest"
        )
    return None


def _mixture(report: _Logs, names: Sequence[str]) -> str | None:
    if len(report.models) > 1 and not _is_of(names, report):
        return f"the traffic is of several models ({_listed(report)})"
    if is_mixture(report.models[:1], report.rated_without_model, report.rated):
        nameless = f"{report.rated_without_model:,} conversations that name no model"
        return f"the traffic mixes {_listed(report)} with {nameless}"
    return None


def _in_words(flaw: str) -> str:
    said = FLAWS.get(flaw, "The logs have a flaw that this release does not know.")
    return said[0].lower() + said[1:-1]


def _listed(report: _Logs) -> str:
    return ", ".join(report.models[:3]) + (" and others" if len(report.models) > 3 else "")
