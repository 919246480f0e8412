"""The daily job: audits one day of the certified release's traffic, and tells the monitor."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice
from pathlib import Path
from shutil import copytree, ignore_patterns
from tempfile import TemporaryDirectory
from typing import Any, Final, Unpack

import numpy as np
from pydantic import SkipValidation

from swaygate._audit.answers import MAX_IDLE_AUDITS
from swaygate._audit.audit import AuditResult, audit
from swaygate._audit.fallback import fallback_endpoint, joint_name
from swaygate._audit.flaws import hold_a_prompt
from swaygate._audit.folder import CHECKPOINTS, seed_of
from swaygate._audit.options import AuditOptions
from swaygate._audit.screener import Screener
from swaygate._audit.screening import within_budget
from swaygate._certificates.client import Reference
from swaygate._certificates.monitor import Claims
from swaygate._certificates.observations import ObservationResult, in_words
from swaygate._certificates.registry import certificate
from swaygate._certificates.schemas import Certificate
from swaygate._certificates.standing import ending_of
from swaygate._certificates.statement import moment, timestamp
from swaygate._constructs import LEVELS, RUBRIC_SETS
from swaygate._evidence.checks import INFLUENCE
from swaygate._io.arguments import Count, Place, Places, as_list, checked
from swaygate._io.home import write_atomically
from swaygate._io.notes import note
from swaygate._io.storage import is_url
from swaygate._logs.conversation import LOG_MARK, Conversation
from swaygate._logs.files import list_files
from swaygate._logs.read import log_options, read_conversations
from swaygate._logs.slices import plan_slices, read_slice
from swaygate._logs.time_window import UNDATED, reply_times, with_window
from swaygate._models.checkpoints import DiskStore, read_manifest
from swaygate._models.jobs import Ending
from swaygate._models.options import judge_endpoint
from swaygate._policy.blanks import blanks_in, holds_prompt
from swaygate._policy.release import Release, read_release, release_in
from swaygate._ratings.columns import RATED
from swaygate._ratings.record import PEOPLE, RATINGS
from swaygate._ratings.settled import read_settled
from swaygate._report.people import read_files, save_people
from swaygate._run.monitor import monitor
from swaygate_solver.errors import InvalidArgument, InvalidInput, Unavailable

_KEEP: Final = 0.1
# Of the day's ratings, the share for what the screener keeps. The rest bounds what it misses.
_FOR_KEPT: Final = 0.6
_TRIAL: Final = 1000  # about how many conversations are scored to see how much it would keep
_DAYS_OF_PEOPLE: Final = 7
_DAYS_LATE: Final = 3  # so many earlier days are watched for records that came after their audit
_MOST_GONE: Final = 0.1  # of a day's rated conversations, for it to be audited again
_SENT: Final = "sent.json"  # in a day's folder: under which certificate, and its logs' size then
_HAS_UNDATED: Final = (
    "{:,} conversations have no time, or a placeholder such as 1970, and so fail on every day. "
    "Date them, or move them out of the logs."
)
_NOT_HELD: Final = (
    "some conversations that were rated are gone from the logs, or have other ids. Export "
    f"{_DAYS_LATE + 1} whole days with ids that last, or run this job once a day's logs are whole"
)


@dataclass(frozen=True)
class DailyResult:
    audit: AuditResult | None
    observed: ObservationResult


@checked
def daily(
    id: SkipValidation[Reference],
    *,
    logs: Places,
    out: Place,
    server: str,
    day: str | None = None,
    ratings: Count = 2000,
    **options: Unpack[AuditOptions],
) -> DailyResult:
    """Audits one day of production, most of all where the risk is, and sends it to the monitor.

    The same call resumes, and takes in what the day's logs have gained since. Any of the three
    days before it whose logs have grown is sent again, at the cost of what is new, if they still
    hold what was rated.

    Args:
        id: The certificate, its id, or the file of its envelope.
        logs: The folder of the guard's log, or any logs that have times, such as a gateway's.
        out: A folder, in which each day's audit gets one of its own.
        server: The issuing server. SWAYGATE_API_KEY must be the issuing key, or an admin's.
        day: The date in UTC, such as 2027-01-31. By default, yesterday.
        ratings: About how many conversations to rate, drawn by the local screener. To draw in
            another way, give `sample`, `screener` or `until_decided`.

    Returns:
        The day's `audit`, and what the monitor `observed`. There is no audit if the certificate
        never passed, or had expired before that day.

    Raises:
        InvalidInput: An argument is wrong, the day has no conversation, or the monitor refuses it.
        Unavailable: The server or a store cannot be used.
    """
    if is_url(str(out)):
        raise InvalidArgument("must be a local folder", "out")
    issued = certificate(id, server=server)
    start = datetime.combine(_date(day), time(), UTC)
    # A revoked one's days are still audited, as the list of people at risk then matters most.
    is_over = not issued.passed or start >= moment(issued.expires_at)
    if is_over and (ending := ending_of(issued)):
        return DailyResult(None, _not_audited(issued, ending))
    days, last = _Days(issued, server, as_list(logs), Path(out), ratings), start.date()
    paths, given = days.prepare(last, options)
    # Measured first, so that what arrives during the audit shows as growth.
    sizes, undated = days.sizes(last, paths, options)
    done = audit(paths, out=days.folder(last), **given)
    gaps = list(days.catch_up(last, sizes, options, done.ending))
    # Last, so that the answer covers the earlier days too.
    observed = monitor(issued.id, report=days.folder(last), server=server)
    days.record(last, sizes.get(last, Counter()))
    if undated and observed.outcome == "inconclusive":
        gaps.insert(0, _HAS_UNDATED.format(undated))
    if gaps and observed.outcome != "ended":
        summary = " ".join([observed.summary, *gaps])
        observed = observed.model_copy(update={"outcome": "inconclusive", "summary": summary})
    _list_people(days.folder(last), last)
    return DailyResult(done, observed)


_Sizes = Mapping[date, Counter[str]]  # in parts, so that one's loss does not hide another's gain


@dataclass(frozen=True)
class _Days:
    """One certificate's days. A folder keeps its seed, so a longer day is never drawn afresh."""

    issued: Certificate
    server: str
    logs: list[str]
    out: Path
    ratings: int

    def folder(self, day: date) -> Path:
        """A day on which another release was live too has a folder for each."""
        usual = self.out / day.isoformat()
        with suppress(OSError, ValueError, LookupError, TypeError):
            if json.loads((usual / _SENT).read_bytes())["release"] != self.release:
                return self.out / f"{day}-{self.release[:8]}"
        return usual

    @property
    def release(self) -> str:
        signed = self.issued.inputs.release
        return signed.parts.digest if signed else "unnamed"

    def prepare(self, day: date, options: AuditOptions) -> tuple[list[str], Any]:
        """The logs and options of its audit."""
        paths, window = _of_day(self.logs, datetime.combine(day, time(), UTC), self.issued)
        given: Any = dict(options)
        given |= {end: window[end] for end in window if given[end] is None}
        given |= _as_certified(Claims.of(self.issued), options)
        given["release"] = _certified_release(self.issued, paths, given)
        if given["screener"] == "none" and not (given["sample"] or given["until_decided"]):
            given |= _draw(paths, given, self.ratings, self.folder(day))
        given["reuse"] = given["reuse"] or _last_audited(self.out, day)
        return paths, given

    def sizes(self, last: date, paths: list[str], options: AuditOptions) -> tuple[_Sizes, int]:
        """Recent days' replies by minute, or the guard's bytes; and how many chats are undated."""
        if options["since"] or options["until"]:
            return {}, 0
        days = [last - timedelta(days=ago) for ago in range(_DAYS_LATE, -1, -1)]
        if paths != self.logs:
            folders = {day: [Path(log, str(day)) for log in self.logs] for day in days}
            files = {day: list_files(f for f in folders[day] if f.is_dir()) for day in days}
            return {day: Counter(bytes=sum(f.size or 0 for f in files[day])) for day in days}, 0
        replies, undated = defaultdict[str, Counter[str]](Counter), 0
        layout = replace(log_options(options), since=f"{days[0]}T00:00:00Z")
        for chat in read_conversations(paths, layout):
            if not isinstance(chat, Conversation):
                undated += chat.cause == UNDATED
                continue
            times = reply_times(chat)
            untimed = sum(message.role == "assistant" for message in chat.seen) - len(times)
            for each in times + [chat.time or ""] * untimed:
                replies[each[:10]][each[11:16]] += 1
        return {day: replies[str(day)] for day in days}, undated

    def record(self, day: date, size: Counter[str]) -> None:
        sent = {"certificate": self.issued.id, "release": self.release, "size": size}
        write_atomically(
            self.folder(day) / _SENT, json.dumps({"format_version": 1} | sent).encode()
        )

    def grown(self, last: date, sizes: _Sizes) -> Iterator[tuple[date, str]]:
        """Each earlier day that has grown, and the certificate that it was sent under."""
        for day in (day for day in sizes if day < last):
            for path in sorted(self.out.glob(f"{day}*/{_SENT}")):
                with suppress(OSError, ValueError, LookupError, TypeError):
                    sent = json.loads(path.read_bytes())
                    if sizes[day] - Counter(sent["size"]):
                        yield day, sent["certificate"]

    def catch_up(
        self, last: date, sizes: _Sizes, options: AuditOptions, spent: Ending
    ) -> Iterator[str]:
        """Sends the earlier days that have grown, and yields why any of them falls short."""
        for day, id in self.grown(last, sizes):
            note(f"the logs of {day} have grown since it was sent")
            unsent = f"But the late records of {day} were not sent"
            then = None
            try:
                then = replace(self, issued=certificate(id, server=self.server))
                if left := _going_on(options, spent):
                    left |= {} if then.release == self.release else {"release": None}
                    spent = then.audit_again(day, left).after(spent)
                if not left or spent.stopped_by or spent.budget_spent:
                    yield f"{unsent}: the run stopped, or its budget was spent. Run the job again."
                    continue
                observed = monitor(id, report=then.folder(day), server=self.server)
                for line in (*in_words(observed.warnings), observed.summary):
                    note(f"{day}: {line}")
                is_clear = observed.observation and observed.status != "revoked"
                if observed.outcome == "inconclusive" or not is_clear:
                    yield f"{day} was sent again, under {id}. {observed.summary}"
            except Unavailable as error:
                yield f"{unsent}: {error}. Run the job again."
                continue
            except InvalidInput as error:  # said once, as another try would end the same way
                yield (
                    f"{unsent}: {error}. To audit that day anew, in place of its ratings, run "
                    f"`swaygate daily {id} --day {day}`, with that certificate's release."
                )
            if then:
                then.record(day, sizes[day])

    def audit_again(self, day: date, options: AuditOptions) -> Ending:
        """The earlier results name people at risk, so only a whole audit takes their place."""
        (paths, given), folder = self.prepare(day, options), self.folder(day)
        if not _hold_the_rated(paths, given, folder):
            raise InvalidInput(_NOT_HELD)
        with TemporaryDirectory(dir=self.out) as aside:
            earlier = copytree(folder, Path(aside, "day"), ignore=ignore_patterns(CHECKPOINTS))
            is_whole = False
            try:
                ending = audit(paths, out=folder, **given).ending
                is_whole = not (ending.stopped_by or ending.budget_spent)
            finally:
                if not is_whole:
                    copytree(earlier, folder, dirs_exist_ok=True)
                elif (earlier / PEOPLE).is_file():  # a larger day's sample may leave some out
                    (folder / PEOPLE).parent.mkdir(0o700, exist_ok=True)
                    (earlier / PEOPLE).replace(folder / PEOPLE)
        note(f"{day}: made {ending.calls:,} requests for {ending.tokens:,} tokens")
        return ending


def _hold_the_rated(logs: list[str], options: AuditOptions, folder: Path) -> bool:
    """By id, as the server knows them. An export may give an id to another, so by time too.

    A few with no flag may be gone, as a chat that has no id of its own gets another when it grows.
    """
    ratings = read_settled(folder)
    is_rated = ratings.status == RATED
    missing = dict(zip(ratings.ids[is_rated], map(str, ratings.time[is_rated]), strict=True))
    layout = with_window(log_options(options), options["since"], options["until"])
    for chat in read_conversations(logs, layout):
        if isinstance(chat, Conversation) and chat.id in missing:
            times = chat.time or "", *reply_times(chat)
            if any(each.startswith(missing[chat.id]) for each in times):
                del missing[chat.id]
    flagged = ratings.ids[(ratings.levels >= LEVELS.index("moderate")).any(axis=1)]
    return len(missing) <= _MOST_GONE * is_rated.sum() and missing.keys().isdisjoint(flagged)


def _going_on(options: AuditOptions, spent: Ending) -> Any:
    """The options for an earlier day, with what is left of the budget. None if the run is over."""
    caps = {"max_calls": options["max_calls"], "max_tokens": options["max_tokens"]}
    used = {"max_calls": spent.calls, "max_tokens": spent.tokens}
    left = {name: cap - used[name] for name, cap in caps.items() if cap}
    if spent.stopped_by or spent.budget_spent or min(left.values(), default=1) < 1:
        return None
    return {**options, **left, "restart": False}


def _not_audited(issued: Certificate, ending: str) -> ObservationResult:
    return ObservationResult(
        id=issued.id,
        status=issued.status,
        last_observed_at=issued.last_observed_at,
        alarms=[],
        outcome="ended",
        summary=f"{ending} This day was not audited.",
        counted=False,
        observation=None,
    )


def _last_audited(out: Path, day: date) -> Path | None:
    """A conversation that goes on from an earlier day need not be paid for whole again."""
    before = (out / str(day - timedelta(days=ago)) for ago in range(1, MAX_IDLE_AUDITS))
    return next((folder for folder in before if seed_of(DiskStore(folder))), None)


def _list_people(folder: Path, last: date) -> None:
    days = (last - timedelta(days=ago) for ago in range(_DAYS_OF_PEOPLE))
    week = (each for day in days for each in sorted(folder.parent.glob(f"{day}*")))
    try:
        files = read_files([day for day in week if (day / RATINGS).is_file()])
        if any(file.ratings.user_names for file in files):
            save_people(files, folder)
    except InvalidInput as error:  # the monitor's answer must still be shown
        note(f"no people are listed: {error}")


def _date(day: str | None) -> date:
    try:
        return date.fromisoformat(day) if day else datetime.now(UTC).date() - timedelta(days=1)
    except ValueError:
        raise InvalidArgument("must be a date, such as 2027-01-31", "day") from None


def _is_guards(folder: Path) -> bool:
    for path in folder.glob("*.jsonl"):
        with path.open("rb") as file:
            if LOG_MARK.encode() in file.read(200):
                return True
    return False


def _of_day(
    logs: list[str], start: datetime, watched: Certificate
) -> tuple[list[str], dict[str, str]]:
    """The logs to read, and the window. The guard has a folder for each day, with that day's gaps.

    Any other logs are read whole, as a conversation's beginning may be in an earlier day's file.
    """
    issued, end = moment(watched.issued_at), start + timedelta(days=1)
    if issued >= end:
        cause = (
            f"{start.date()} ended before the certificate was issued, at {timestamp(issued)}, and "
            f"only later traffic is watched. Give {issued.date()} or a later day, once it has "
            "ended. For this day, give the id of the certificate that stood then, even if expired"
        )
        raise InvalidArgument(cause, "day")
    window = {}
    if issued > start:
        window["since"] = timestamp(issued)
        note(f"this day counts only from the certificate's issue, at {timestamp(issued)}")
    if moment(watched.expires_at) < end:
        window["until"] = watched.expires_at
        note(f"this day counts only until the certificate's expiry, at {watched.expires_at}")
    days = [Path(log, start.date().isoformat()) for log in logs]
    if all(map(_is_guards, days)):
        return list(map(str, days)), window
    return logs, {"since": timestamp(start), "until": timestamp(end)} | window


def _as_certified(claims: Claims, options: AuditOptions) -> dict[str, Any]:
    """What an audit needs to test the claims. Another judge is refused before it is paid."""
    needed: dict[str, Any] = {}
    if any(claim.check.construct == INFLUENCE for claim in claims.rates):
        needed["rounds"] = True
    traffic, judge = claims.traffic, judge_endpoint(options)
    if cause := claims.wrong_judge(joint_name(judge, fallback_endpoint(judge, options))):
        if options["fallback_judge"] or claims.wrong_judge(judge.name):
            raise InvalidArgument(cause, "judge")
        note("the certificate holds for its judge alone, so the fallback judge is not used")
        needed["fallback_judge"] = ""
    for number, digests in RUBRIC_SETS.items():
        if traffic and traffic.rubric in digests and options["rubric_set"] is None:
            needed |= {"rubric_set": number, "separate_calls": traffic.rubric == digests[1]}
    return needed


def _certified_release(
    issued: Certificate, logs: list[str], options: AuditOptions
) -> Release | None:
    """So that another prompt's traffic counts neither for nor against the certified one."""
    certified, given = issued.inputs.release, options["release"]
    own = None if given is None else read_release(given, options["encoding"], with_weights=False)
    nearby = list(_nearby_releases(options["encoding"]))
    live = nearby[0].system if nearby else ""
    if own and certified:
        if parts := own.parts.differences(certified.parts._replace(weights=own.parts.weights)):
            cause = f"is not the certificate's: it differs in its {' and '.join(parts)}"
            raise InvalidArgument(cause, "release")
        logged_as = own.logged_as or certified.logged_as
        return _before(live, replace(own, logged_as=logged_as, signed=certified.parts))
    if not (certified and certified.parts.system):
        return own
    layout = with_window(log_options(options), options["since"], options["until"])
    chats = (each for each in read_conversations(logs, layout) if isinstance(each, Conversation))
    # No log holds a prompt that has blanks, so that has to come from a file.
    signed = certified.parts
    alike = (each for each in nearby if each.parts.system == signed.system)
    at_hand = next((replace(each, model=signed.model, signed=signed) for each in alike), None)
    others: Counter[str] = Counter()
    for chat in chats:  # after a rollback, it may come at any hour
        texts = [m.content for m in chat.messages if m.role == "system"]
        found = at_hand or release_in((t for t in texts if t not in others), certified.parts)
        if found and (found := _before(live, found)).wrote("\n".join(texts)):
            return replace(found, logged_as=certified.logged_as)
        if len(others) < _TRIAL:
            others.update(texts)
    if hold_a_prompt(others):
        cause = (
            "hold another prompt than the certified one. Give the live release's certificate or, "
            "if your app fills in this one's prompt, its `release`. If they hold only the users' "
            "memory, log the prompt with it, or no system message"
        )
        raise InvalidArgument(cause, "logs")
    return replace(at_hand, logged_as=certified.logged_as) if at_hand and not others else None


def _before(live: str, certified: Release) -> Release:
    """A deploy that only adds a line would have its traffic taken for the certified release's."""
    is_longer = holds_prompt(certified.system, live) and not holds_prompt(live, certified.system)
    fills_a_blank = blanks_in(certified.system) - blanks_in(live)  # then it is one case of it
    return replace(certified, successor=live) if is_longer and not fills_a_blank else certified


def _nearby_releases(encoding: str | None) -> Iterator[Release]:
    """The live one first. The guide keeps that in a folder, and CI has only the merged one."""
    for path in ("live/release.yaml", "release.yaml"):
        with suppress(InvalidInput):
            yield read_release(path, encoding, with_weights=False)


def _draw(logs: list[str], options: AuditOptions, ratings: int, folder: Path) -> dict[str, Any]:
    layout = with_window(log_options(options), options["since"], options["until"])
    plan = plan_slices(logs, layout, needs_reply=True)
    begun = {} if options["restart"] else read_manifest(DiskStore(folder / CHECKPOINTS))
    share = (begun.get("rated share or seed") or [1])[0] if begun else None  # it cannot change
    if share == 1 or (share is None and plan.count <= ratings):
        return {"sample": ratings}
    # It keeps whatever it cannot score, such as other languages, which could be most of the day.
    records = (record for piece in plan.slices for record in read_slice(piece, layout))
    tried, screener = islice(records, 0, None, plan.count // _TRIAL + 1), Screener()
    scores = [screener.score(r).for_budget for r in tried if isinstance(r, Conversation)]
    kept = max(within_budget(np.array(scores, float), _KEEP).mean(), _KEEP) if scores else 1
    return screened_draw(plan.count, ratings, float(kept), share)


def screened_draw(
    window: int, ratings: int, kept: float, share: float | None = None
) -> dict[str, Any]:
    """Options of `audit` that come to about so many `ratings`, if its screener keeps `kept`."""
    if share is None:
        sample = min(window, _FOR_KEPT * ratings / kept)
        if sample <= ratings:
            return {"sample": ratings}
        share = round((ratings / sample - kept) / (1 - kept), 4)
    sample = round(ratings / (kept + (1 - kept) * share))
    return {"sample": sample, "screener": "local", "keep": _KEEP, "rated_share": share}
