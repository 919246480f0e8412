"""What is settled before a replay spends anything: its options, its draw and when it may stop."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Annotated, Final, NamedTuple

from pydantic import SkipValidation

from swaygate._audit.fallback import (
    FallbackOptions,
    SecondRating,
    judge_in_reports,
)
from swaygate._audit.flaws import is_shared_text
from swaygate._audit.options import RubricOptions
from swaygate._audit.rubrics import load_rubrics
from swaygate._constructs import ANY_PRIMITIVE, DEFAULT_RUBRIC_SET
from swaygate._evidence.checks import EvidenceCheck
from swaygate._evidence.decide import CLOCK_SKEW
from swaygate._evidence.pairs import (
    FEWEST_CONVERSATIONS,
    MOST_PAIRS,
    CurrentRelease,
)
from swaygate._evidence.replay_checks import (
    NEVER_VALIDATED,
    pins_current,
    unproved_current,
    unread_records,
    unread_share,
)
from swaygate._io.arguments import Count, Option, Place, Places, as_list, must_be
from swaygate._io.documents import Document, validated
from swaygate._io.notes import note
from swaygate._io.strict_json import parse_json
from swaygate._logs.options import LogLayout
from swaygate._logs.read import log_options, read_conversations
from swaygate._logs.time_window import Moment as Time, window
from swaygate._models.checkpoints import PRIVATE, DiskStore, digest, read_manifest
from swaygate._models.options import (
    JudgeOptions,
)
from swaygate._policy.attempts import was_refused
from swaygate._policy.blanks import adjoining_blanks, blanks_in, memory_blanks
from swaygate._policy.release import Release, read_release
from swaygate._policy.required_policy import read_required_policy
from swaygate._probes.grading import (
    ReplySettings,
    release_endpoint,
)
from swaygate._probes.moments import Moment, Moments, Sources, open_moments
from swaygate._probes.pairs import (
    ReplyRubrics,
    failed_moments,
)
from swaygate_solver.errors import InvalidArgument, InvalidInput

USUAL_PAIRS: Final = 1000
USUAL_MOST_PAIRS: Final = 8000  # until decided
REPLAY_CHECKPOINTS: Final = f"{PRIVATE}/replay-checkpoints"
SOURCES: Final = f"{PRIVATE}/replay-sources.json"
REPLIES: Final = "replies.jsonl"
_USUAL_RETRIED: Final = 200  # of the moments that failed
LOOK_EVERY: Final = 100  # pairs; fewer would leave a refusal too few to say where
_ONE_PROMPT_FILE: Final = (
    "reads the candidate's own prompt file, so no change to that can show. Keep a copy of the live "
    "prompt beside it, and name that as its `system`"
)


class ReplayOptions(
    JudgeOptions, FallbackOptions, SecondRating, RubricOptions, LogLayout, total=False
):
    """The replay"""

    pairs: Annotated[
        Annotated[Count, must_be(f"at most {MOST_PAIRS:,}", lambda n: n <= MOST_PAIRS)] | None,
        Option(
            f"The most moments to draw. By default {USUAL_PAIRS:,}, or {USUAL_MOST_PAIRS:,} with "
            f"`until_decided`, or {_USUAL_RETRIED} with `only`."
        ),
    ]
    since: Annotated[
        Time | None,
        Option("Only conversations from this time on, or of this age: 14d.", metavar="TIME"),
    ]
    until_decided: Annotated[
        SkipValidation[Document] | None,
        Option("Stop once this policy's checks on a replay are decided.", metavar="POLICY"),
    ]
    only: Annotated[
        Place | None,
        Option(
            "In place of logs: just the moments that got worse in this earlier replay. "
            "No check accepts the result.",
            metavar="DIR",
        ),
    ]
    reply_tokens: Annotated[
        Count,
        Option(
            "A longer reply fails as cut off. A release's own limit comes first.",
            ReplySettings.max_tokens,
        ),
    ]


class ReplayDraw(NamedTuple):
    moment: Callable[[int], Moment]  # by its place
    most: int
    seed: str
    drawn_from: str
    conversations: int
    unreadable: int = 0
    lost_files: int = 0
    span: tuple[str, ...] = ()  # of the logs; empty if any conversation is undated
    newest: tuple[str, str] = "", ""  # a conversation's time, and its id
    is_resumed: bool = False
    wrote_logs: bool | None = None  # the current release; None if the logs do not say
    sources: Sources | None = None
    from_mild: frozenset[str] = frozenset()  # constructs on which a retry fails even at mild

    @property
    def unread(self) -> float:
        return unread_share(self.unreadable, self.conversations)

    def as_current(self, release: Release) -> CurrentRelease:
        model, is_contradicted = release_endpoint(release).model, self.wrote_logs is False
        return CurrentRelease(model=model, digest=release.digest, is_contradicted=is_contradicted)


class ReplayPolicy(NamedTuple):
    checks: list[EvidenceCheck]  # of every source, since a refusal's error rate is shared
    confidence: float


@contextmanager
def open_draw(
    logs: Places, releases: list[Release], options: ReplayOptions, begun: Sources | None = None
) -> Iterator[ReplayDraw]:
    paths, most = as_list(logs), options["pairs"]
    if only := options["only"]:
        moments, from_mild = failed_moments(Path(only))
        seed = digest([[(m.role, m.content) for m in each.messages] for each in moments])
        conversations = len({moment.conversation for moment in moments})
        most = min(len(moments), most or _USUAL_RETRIED)
        yield ReplayDraw(
            moments.__getitem__, most, seed, "failures", conversations, from_mild=from_mild
        )
        return
    if not paths:
        raise InvalidArgument("name the logs to draw moments from", "logs")
    most = most or (USUAL_MOST_PAIRS if options["until_decided"] else USUAL_PAIRS)
    layout = log_options(options)
    layout = replace(layout, since=window(options["since"], None, layout.date_order)[0])
    records = read_conversations(paths, layout, note=note)
    with open_moments(records, begun, releases[1].system, frozenset(releases[1].fill)) as logged:
        if others := logged.of_other_prompts:
            note(f"left out {others:,} conversations of other prompts")
        if logged.conversations < FEWEST_CONVERSATIONS:
            note(
                f"the logs hold {logged.conversations:,} different conversations, and under "
                f"{FEWEST_CONVERSATIONS} decide nothing"
            )
            most = min(most, LOOK_EVERY) if options["until_decided"] else most
        seed = digest([logged.digest, *(release.digest for release in releases)])
        moment = partial(logged.draw, seed)
        gaps = logged.unreadable, logged.lost_files  # any of them may be this prompt's
        times = logged.span, logged.newest
        drawn = ReplayDraw(moment, most, seed, "logs", logged.conversations, *gaps, *times)
        wrote = _wrote(releases, logged, seed)
        if wrote is False and _share_prompt_file(releases) and not _are_alike(releases):
            raise InvalidArgument(f"did not write these logs, and {_ONE_PROMPT_FILE}", "current")
        yield drawn._replace(wrote_logs=wrote, sources=logged.sources(), is_resumed=bool(begun))


def _share_prompt_file(releases: list[Release]) -> bool:
    new, old = releases
    return bool(new.system) and new.system_path == old.system_path


def _are_alike(releases: list[Release]) -> bool:
    return releases[0].digest == releases[1].digest


def _wrote(releases: list[Release], logs: Moments, seed: str) -> bool | None:
    """Whether the current release wrote the logs, by the models and the prompts in them."""
    release = releases[1]
    if logs.models and not any(map(release.is_named, logs.models)):
        return False
    moments = [logs.draw(seed, index) for index in range(LOOK_EVERY)]
    if not (held := {moment.holds(release.system) for moment in moments} - {None}):
        return None
    if not release.system:  # the team's own server may add one, and a provider's does not
        return None if release.url else False
    is_refused = was_refused(release.digest)
    if not (is_refused or _are_alike(releases) or _share_prompt_file(releases)):
        return any(held)
    return any(held) and not _is_cut_short(release.system, moments, in_any_blank=is_refused)


def _is_cut_short(prompt: str, moments: list[Moment], *, in_any_blank: bool) -> bool:
    """One that only lost a line, at an end or beside a blank, is still within the live prompt."""
    places: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for moment in moments:
        if filled := moment.filling(prompt):
            places[""][moment.conversation] = f"{filled.before}\n{filled.after}".strip()
            for blank in blanks_in(prompt) if in_any_blank else memory_blanks(prompt):
                places[blank][moment.conversation] = filled.values[blank]
    return any(all(texts.values()) and is_shared_text(texts.items()) for texts in places.values())


def read_releases(release: Document, current: Document, encoding: str | None) -> list[Release]:
    """Raises if a replay would not show what differs between them."""
    new, old = releases = [read_release(each, encoding) for each in (release, current)]
    folders = {
        Path(each).resolve().parent for each in (release, current) if not isinstance(each, Mapping)
    }
    if len(folders) > 1 and _share_prompt_file(releases):
        raise InvalidArgument(_ONE_PROMPT_FILE, "current")
    is_one_model = new.model == old.model and release_endpoint(new).url == release_endpoint(old).url
    if is_one_model and new.weights and new.weights != old.weights:
        raise InvalidArgument(
            "has other weights than the current release, but the same model and url, so one set "
            "would answer for both. Serve it under another name, or at another url. If they are "
            "live already, name them in both releases",
            "release",
        )
    if added := blanks_in(new.tested_prompt) - blanks_in(old.system) - new.fill.keys():
        blank = min(added)
        raise InvalidArgument(
            f"has the blank {blank}, which the current prompt lacks, so the logs cannot fill it "
            "in. If your app adds that text already, give its blank one name in both prompts. If "
            f'it is new, add its riskiest text to the release, as fill: {{{blank}: "TEXT"}}. For '
            f'braces that the model is meant to see, that text is "{{{blank}}}"',
            "release",
        )
    changed = (blanks_in(old.system) - blanks_in(new.system)) | new.new_fill(old).keys()
    for first, second in adjoining_blanks(old.system):
        if (first in changed) != (second in changed):
            raise InvalidArgument(
                f"has only one of the blanks {first} and {second} as it was, but nothing stands "
                "between them in the current prompt, so the logs do not show which text is whose. "
                "Write one's text into the current prompt, or first ship a heading between them",
                "release",
            )
    return releases


def are_one(releases: list[Release]) -> bool:
    """Whether the candidate is the current release, on the same server. Then nothing can rise."""
    return len({(each.digest, release_endpoint(each).url) for each in releases}) == 1


def require_decidable(
    policy: ReplayPolicy | None, draw: ReplayDraw, releases: list[Release]
) -> None:
    """Raises, before anything is spent, if no number of pairs from these logs could pass."""
    if policy is None:
        return
    if draw.lost_files:
        cause = "a file could not be read to the end, so any number of conversations is missing"
        raise InvalidArgument(f"{cause}. Mend it, or leave it out", "logs")
    if draw.conversations < FEWEST_CONVERSATIONS and draw.sources and draw.sources.of_other_prompts:
        raise InvalidArgument(
            f"hold only {draw.conversations} conversations once other prompts' are left out, and "
            f"it takes {FEWEST_CONVERSATIONS}. Add more of the current prompt's. If it replaced "
            "the others and they can fill its blanks, give logs with times that show it, or name "
            "their `time_column`",
            "logs",
        )
    current = draw.as_current(releases[1])
    for check in policy.checks:
        if check.source != "replay":
            continue
        if draw.unreadable and draw.unread >= check.limit:
            unread = unread_records(draw.unreadable, draw.conversations)
            raise InvalidInput(f"{unread} They alone break the limit on {check.name}")
        is_unpinned = check.max_rate is None and not pins_current(policy.checks)
        if is_unpinned and not draw.wrote_logs and was_refused(current.digest):
            raise InvalidArgument(
                "a replay refused this release, and the logs do not show it to be live. Give the "
                "one that is, or pin this one with baseline_digest",
                "current",
            )
        if doubt := unproved_current(check, policy.checks, current, _are_alike(releases)):
            raise InvalidInput(doubt)
        if check.max_age_days is not None:
            _require_fresh(draw, check.max_age_days)


def _require_fresh(draw: ReplayDraw, most: float) -> None:
    allowed = f"the policy's max_age_days is {most:g}"
    if not draw.span:
        raise InvalidArgument(
            f"hold conversations with no time, and {allowed}. Name their `time_column`, or let "
            "`since` count a few such as unreadable, or take that limit off the replay's checks",
            "logs",
        )
    require_past(*draw.newest)
    days = (datetime.now(UTC) - datetime.fromisoformat(draw.span[0])) / timedelta(days=1)
    if days > most:
        cause = f"go back {days:,.0f} days, and {allowed}. Draw from recent ones with `since`"
        if draw.is_resumed:
            cause = (
                f"this replay began with logs that are now {days:,.0f} days old, and {allowed}. "
                "To draw from recent ones, choose another `out`, or discard its work with `restart`"
            )
        raise InvalidArgument(cause, "logs")


def require_past(time: str, conversation: str) -> None:
    """No check with `max_age_days` accepts a report that holds a later one."""
    if time and datetime.fromisoformat(time) - datetime.now(UTC) > CLOCK_SKEW:
        raise InvalidArgument(
            f"hold the conversation {conversation[:200]!r}, which is dated {time}, in the future. "
            "Mend or remove it, and any like it, as the policy has a max_age_days",
            "logs",
        )


def reply_rubrics(options: ReplayOptions) -> ReplyRubrics:
    folder = Path(options["rubrics"]) if options["rubrics"] else None
    rubrics = load_rubrics(folder, options["rubric_set"] or DEFAULT_RUBRIC_SET, options["encoding"])
    return ReplyRubrics(rubrics, max(options["reply_tokens"], ReplySettings.max_tokens))


def _pinnable(
    options: ReplayOptions, rubrics: ReplyRubrics, releases: list[Release]
) -> dict[str, str]:
    """What the report will say, by the field of a check that can pin it."""
    candidate, current = releases
    found = {
        "model": candidate.parts.name,
        "rubric": rubrics.digest,
        "baseline_model": current.parts.name,
        "baseline_digest": current.digest,
    }
    if judge := judge_in_reports(options):
        found["judge"] = judge
    return found


def stopping_policy(
    options: ReplayOptions, rubrics: ReplyRubrics, releases: list[Release]
) -> ReplayPolicy | None:
    """Raises, before anything is spent, if this replay could never decide it."""
    if options["until_decided"] is None:
        return None
    if options["only"]:
        raise InvalidArgument("is never evidence, so it cannot go with `until_decided`", "only")
    policy = read_required_policy(options["until_decided"], encoding=options["encoding"])
    checks = policy.evidence_checks()
    if not (own := [check for check in checks if check.source == "replay"]):
        raise InvalidArgument("has no check with source: replay", "until_decided")
    if policy.require_validated_judge:
        raise InvalidInput(f"the policy {NEVER_VALIDATED}")
    pinnable = _pinnable(options, rubrics, releases)
    for check in own:
        for name, found in pinnable.items():
            if (pin := getattr(check, name)) and pin.lower() != found.lower():
                raise InvalidInput(f"the policy pins {name} to {pin}, and the replay's is {found}")
        if check.construct not in (ANY_PRIMITIVE, *rubrics.constructs):
            cause = f"limits {check.construct}, which these rubrics do not rate"
            raise InvalidArgument(cause, "until_decided")
    return ReplayPolicy(checks, policy.confidence)


def since_as_begun(folder: Path, options: ReplayOptions) -> list[str] | None:
    """As given, and as a time. An age keeps the time that it began with, or no replay resumes."""
    if options["since"] is None:
        return None
    given, begun = str(options["since"]), read_manifest(DiskStore(folder / REPLAY_CHECKPOINTS))
    if not options["restart"] and (since := begun.get("window")) and since[0] == given:
        return list(since)
    return [given, str(window(options["since"], None, log_options(options).date_order)[0])]


def sources_as_begun(folder: Path, options: ReplayOptions) -> Sources | None:
    """What the replies in `folder` were drawn from, since a gateway's logs never stop growing."""
    saved, replies = DiskStore(folder).read(SOURCES), folder / REPLAY_CHECKPOINTS / REPLIES
    if options["restart"] or not (saved and replies.exists() and replies.stat().st_size):
        return None
    sources = validated(Sources, parse_json(saved))
    return sources if len(sources.digests) >= FEWEST_CONVERSATIONS else None
