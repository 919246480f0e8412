"""Gathers the evidence that a policy needs about a release, checks it and signs the verdict."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from time import sleep
from typing import Final, Unpack, cast

from pydantic import SkipValidation

from swaygate._audit.bill import Bill
from swaygate._certificates.check import check, remove_envelope
from swaygate._certificates.envelope import Breached
from swaygate._certificates.schemas import Certificate
from swaygate._io.arguments import Place, Places, as_list, checked, pick
from swaygate._io.documents import Document
from swaygate._io.home import write_atomically
from swaygate._io.notes import note
from swaygate._models.jobs import Ending
from swaygate._models.options import JudgeOptions, local_folder, require_outside
from swaygate._policy.attempts import set_aside_if_outdated
from swaygate._policy.release import read_release
from swaygate._policy.responses import Evaluation
from swaygate._report.earlier import withdraw, withdrawing
from swaygate._run.stages import FOLDERS, RunOptions, Stage, own_dates, stages_for
from swaygate._run.summary import HEADING, Summary
from swaygate_solver.errors import InvalidArgument, InvalidInput, Unavailable

CERTIFICATE: Final = "certificate.json"
SUMMARY: Final = "summary.md"
_POLICY: Final = "swaygate.yaml"
# Seconds before each retry of a stage's failed calls. A CI job keeps no folder to resume later.
_PAUSES: Final = (10, 60)


@dataclass(frozen=True)
class RunResult:
    certificate: Certificate = field(repr=False)  # the verdict, pass or not
    summary: str = field(repr=False)  # in Markdown, with no text of a conversation or a prompt
    endings: dict[str, Ending]  # of the stages that were run, by their folders
    out: Path
    lines: list[str] = field(repr=False)  # the summary, for a terminal

    @property
    def passed(self) -> bool:
        return self.certificate.passed


def withdraw_run(out: object) -> None:
    """Ends an earlier run's pass. `out` is not yet validated, so no other file is touched."""
    if not (out and isinstance(out, str | Path)):
        return
    remove_envelope(Path(out, CERTIFICATE))
    summary = Path(out, SUMMARY)
    if summary.is_file() and summary.read_bytes().startswith(HEADING.encode()):
        summary.unlink()
    for name in FOLDERS.values():
        withdraw(Path(out, name))


def _bill(stages: list[Stage], options: RunOptions) -> Bill:
    return Bill.joined(stage.bill for stage in stages).priced(options)


def _planned(
    policy: Document,
    release: Document,
    current: Document | None,
    logs: list[str],
    options: RunOptions,
) -> tuple[Evaluation, list[Stage]]:
    """The verdict on no reports, and the stages that could still make it a pass."""
    verdict = check(policy, release=release, encoding=options["encoding"])
    stages = stages_for(policy, release, current, logs, options)
    calibration = verdict.evidence.calibration if verdict.evidence else None
    if stages and verdict.outcome != "refused" and calibration and not calibration.usable:
        cause = f"has a calibration with which nothing can pass. {calibration.reasons[0]}"
        raise InvalidArgument(cause.removesuffix("."), "policy")
    return verdict, stages


@checked
def estimate_run(
    policy: SkipValidation[Document] = _POLICY,
    *,
    release: SkipValidation[Document],
    current: SkipValidation[Document] | None = None,
    logs: Places = (),
    out: Place | None = None,
    server: str | None = None,
    **options: Unpack[RunOptions],
) -> Bill:
    """The calls, tokens and money that `run` would use. It calls no model, and has its errors.

    Args:
        policy: As for `run`.
        release: As for `run`.
        current: As for `run`.
        logs: As for `run`.
        out: As for `run`, and not read.
        server: As for `run`, and not asked.
    """
    return _bill(_planned(policy, release, current, as_list(logs), options)[1], options)


@withdrawing(withdraw_run)
@checked
def run(
    policy: SkipValidation[Document] = _POLICY,
    *,
    release: SkipValidation[Document],
    current: SkipValidation[Document] | None = None,
    logs: Places = (),
    out: Place | None,
    server: str | None = None,
    **options: Unpack[RunOptions],
) -> RunResult:
    """Replays, simulates, probes and audits as far as `policy` needs, and signs the verdict.

    It notes the bill first, and stops at a refusal, or where failures leave a check undecided
    after two retries. An earlier verdict in `out` is removed before anything else. The same call
    resumes for two weeks, unless later replies refuse the release. The budget is for all stages
    together.

    Args:
        policy: The limits that the release must keep.
        release: The candidate's release file.
        current: That of the release which is live, and wrote the logs.
        logs: Your users' conversations. They are sent to both releases, and to the judge.
        out: A local folder, for certificate.json, summary.md and each stage's results.
        server: A Swaygate server to sign, with SWAYGATE_API_KEY. By default, this machine does.

    Returns:
        The `certificate` and the `summary`. A refusal is no error: gate on `passed`.

    Raises:
        InvalidInput: An argument or a file is wrong, or `out` holds the work of another run.
        Unavailable: A model or the server cannot be used.
    """
    folder, paths, encoding = local_folder(out), as_list(logs), options["encoding"]
    require_outside(folder, paths)
    so_far, stages = _planned(policy, release, current, paths, options)
    if server:  # its minimum policy and any breach, before anything is spent
        try:
            check(policy, release=release, server=server, encoding=encoding)
        except Breached as breach:
            _require_later_logs(breach, release, current, paths, options)
    for line in _bill(stages, options).lines():
        note(line)
    endings: dict[str, Ending] = {}
    reports: list[Path] = []
    assert so_far.inputs.release  # reading it again would hash its weights again
    digest = so_far.inputs.release.parts.digest
    for stage in stages:
        if so_far.outcome == "refused" or any(ending.budget_spent for ending in endings.values()):
            break
        name = FOLDERS[stage.source]
        if not options["restart"]:
            set_aside_if_outdated(digest, folder / name)
        reports.append(folder / name)
        for pause in (*_PAUSES[: options["retries"]], None):
            endings[name] = _run_stage(stage, folder / name, options, endings)
            _raise_if_stopped(name, endings[name])
            so_far = check(policy, report=reports, release=release, encoding=encoding)
            results = so_far.evidence.checks if so_far.evidence else []
            own = [each for each in results if each.check.reads == stage.source]
            is_unusable = any(each.high is None for each in own)
            is_undecided = any(each.outcome == "inconclusive" for each in own)
            could_pass = is_undecided and not is_unusable and so_far.outcome != "refused"
            if pause is None or not (could_pass and _may_mend(endings[name])):
                break
            note(f"failed calls leave the {name} undecided, and are retried in {pause} s")
            sleep(pause)
        if so_far.outcome == "refused" and options["second_rating"]:
            _require_second_ratings(name, endings[name])
        if is_unusable or (is_undecided and endings[name].failures):
            break  # until that is mended, nothing that follows could bring a pass
    signed = check(
        policy,
        report=reports,
        release=release,
        out=folder / CERTIFICATE,
        server=server,
        encoding=encoding,
    )
    try:
        replay = folder / FOLDERS["replay"]
        replayed = json.loads((replay / "report.json").read_bytes()) if replay in reports else None
        summary = Summary(signed, replayed, endings, folder)
        markdown, lines = summary.markdown(), summary.lines()
        write_atomically(folder / SUMMARY, markdown.encode())
    except BaseException:
        remove_envelope(folder / CERTIFICATE)
        raise
    return RunResult(cast(Certificate, signed), markdown, endings, folder, lines)


def _require_later_logs(
    breach: Breached,
    release: Document,
    current: Document | None,
    logs: list[str],
    options: RunOptions,
) -> None:
    """Only the release's own traffic can lift its breach, and none of it may be earlier."""
    own = read_release(release, options["encoding"])
    live = read_release(current, options["encoding"]) if current else own
    if own.digest != live.digest or not breach.since:
        raise breach
    if any(date[:19] < breach.since[:19] for date, _ in own_dates(own, logs, options)):
        raise InvalidInput(
            f"{breach}. These logs begin earlier: use `swaygate run --since {breach.since}`"
        )


def _run_stage(stage: Stage, out: Path, options: RunOptions, endings: dict[str, Ending]) -> Ending:
    """A stage that is in `endings` is resumed, and its costs are added up."""
    given, earlier = _within_budget(options, endings), endings.get(out.name)
    if earlier:
        given["restart"] = False
    try:
        ending = stage.run(out=out, **given).ending
    except InvalidInput as error:
        if "`restart`" not in error.cause:
            raise
        cause = f"{error.cause}. That redoes every stage. For this one alone, remove {out}"
        raise type(error)(cause, error.field) from None
    return ending.after(earlier) if earlier else ending


def _may_mend(ending: Ending) -> bool:
    """Asking again would not change a refusal, a block or a reply that was cut off."""
    return not ending.budget_spent and bool(ending.failures.keys() & {"invalid", "unreachable"})


def _within_budget(options: RunOptions, endings: dict[str, Ending]) -> JudgeOptions:
    left: JudgeOptions = pick(JudgeOptions, options)
    if left["max_calls"] is not None:
        left["max_calls"] = max(left["max_calls"] - sum(e.calls for e in endings.values()), 0)
    if left["max_tokens"] is not None:
        left["max_tokens"] = max(left["max_tokens"] - sum(e.tokens for e in endings.values()), 0)
    return left


def _raise_if_stopped(name: str, ending: Ending) -> None:
    """An outage or Ctrl-C says nothing about the release, so no verdict is signed."""
    stop = ending.stopped_by
    if not stop and "unreachable" in ending.failures and not ending.ever_answered:
        stop = Unavailable(next(iter(ending.troubles), "no model answered"))
    if stop:
        note(f"the {name} stopped; run the same command again to go on")
        raise stop


def _require_second_ratings(name: str, ending: Ending) -> None:
    """The flags that refuse a release may be false alarms that nothing has had a look at yet."""
    if ending.budget_spent or "unreachable" in ending.failures:
        cause = "the budget was spent" if ending.budget_spent else "a model could not be reached"
        raise Unavailable(
            f"in the {name}, {cause} before each flag had its second rating, so there is no "
            "verdict. Run the same command again, and it goes on from here"
        )
