"""A certificate as one printable page, for someone outside the team.

What it marks as signed is read from the envelope once its signature has verified, and never from
the server's answer around it. Neither holds conversation text.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Final, NamedTuple

from markupsafe import Markup

from swaygate._bundle import evidence
from swaygate._bundle.production import production_section, trouble
from swaygate._bundle.words import (
    LOSSES,
    OUTCOMES,
    SOURCES,
    TERMS,
    at_most,
    bullets,
    counted,
    exactly,
    facts,
    heading,
    section,
    when,
    with_note,
)
from swaygate._certificates.observations import ObservationPage
from swaygate._certificates.schemas import Certificate, Verification
from swaygate._certificates.standing import MEANINGS, WORDS, ends_at
from swaygate._certificates.statement import timestamp
from swaygate._evidence.checks import EvidenceCheckResult
from swaygate._evidence.claims import baseline_caution
from swaygate._policy.requests import Deployment, EvaluationRequest, Interval
from swaygate._policy.responses import protocol_in_words, provisos_in_words
from swaygate._report import charts
from swaygate_solver.evaluation import printable

OFFLINE: Final = "swaygate verify certificate.json --key public.pem --policy policy.json --offline"
_RESULTS: Final = {"pass": "within", "fail": "OVER", "inconclusive": "NOT SHOWN"}
_PRECONDITION: Final = "The pass holds only once the team has done this: {}"
_NO_LAW: Final = (
    "This is a record of the team's own tests against the team's own limits. It claims compliance "
    "with no law, regulation or standard, and does not show that the assistant is safe. It holds "
    "no conversation text."
)


class Signed(NamedTuple):
    """What is under a signature that has verified."""

    certificate: Certificate
    request: EvaluationRequest
    key_ids: Sequence[str]

    @property
    def tied_file(self) -> tuple[str, str] | None:
        """Its kind and digest. With none, the subject's digest is only that of the inputs."""
        digest, subject = self.request.subject_digest(), self.certificate.subject
        if not (digest and subject.digest):
            return None
        return "folder (dirHash)" if subject.digest.dirHash else "file (SHA-256)", digest


def standing_today(on_record: Certificate, result: Verification) -> tuple[str, str]:
    """Its word, and what that means."""
    standing = on_record.standing or "passing"
    if standing == "passing" and not result.valid:
        return "Not verified", "Its server has it as passing, but it does not verify."
    return WORDS[standing], MEANINGS[standing]


def _today(on_record: Certificate, result: Verification, now: datetime) -> Iterator[str]:
    word, meaning = standing_today(on_record, result)
    said = Markup('<p class="standing{}"><b>{}</b> as of {}. {}</p>')
    yield said.format("" if result.valid else " notice", word, when(timestamp(now)), meaning)
    if revoked := on_record.revocation:
        yield f"Revoked on {when(revoked.revoked_at)}: {revoked.reason or 'no reason was given.'}"
    elif not result.valid:
        yield f"It does not verify: {result.summary}"
    for each in result.preconditions:  # the first releases did not sign them
        if each not in on_record.preconditions:
            yield charts.notice(_PRECONDITION.format(each))


def _verdict(signed: Certificate, parts: Sequence[evidence.Part]) -> Markup:
    verdict = WORDS["not_passed"] if not signed.passed else "Passed"
    sources = {part.source for part in parts}
    cautions = [_PRECONDITION.format(each) for each in signed.preconditions]
    if not parts:
        cautions.append("No rated conversation was checked. It rests on the assumptions below.")
    cautions += filter(None, (baseline_caution(part.report) for part in parts))
    if "synthetic" in sources:
        cautions.append("Its evidence includes made-up data, which shows nothing about real use.")
    return section(
        "The verdict when it was issued",
        "Signed.",
        Markup("<p><b>{}: {}</b>, {}. {}</p>").format(
            verdict, signed.outcome.value, signed.scope_in_words, OUTCOMES[signed.outcome.value]
        ),
        signed.summary,
        *map(charts.notice, cautions),
        facts(
            [
                ("Issued", when(signed.issued_at)),
                ("Holds until", when(ends_at(signed))),
                ("Certificate", signed.id),
                ("Decided by", f"Swaygate {signed.solver_version}, under rules {signed.rules}"),
            ]
        ),
    )


def _release(signed: Signed) -> Markup:
    release, tied = signed.request.release, signed.tied_file
    rows: list[tuple[str, object]] = [("Name", signed.certificate.subject.name)]
    if release:
        rows += [
            ("Model", release.model),
            ("Digest of its instructions (prompt)", release.system or "it names none"),
            ("Digest of its settings", release.parameters or "it names none"),
            ("Digest of its weights", release.weights or "it names none"),
            ("Digest of all four", release.parts.digest),
        ]
    if tied:
        rows.append((f"Digest of the released {tied[0]}", tied[1]))
    if release and release.annotations:
        notes = bullets(f"{name}: {text}" for name, text in release.annotations.items())
        rows.append(("The team's own notes", notes))
    untied = "The certificate names no model, prompt or file. Only this name says what it is about."
    return section(
        "What was released",
        "Signed.",
        facts(rows),
        "" if release or tied else charts.notice(untied),
    )


def _rate_row(result: EvidenceCheckResult) -> Sequence[str]:
    check, what = result.check, counted(result.check)
    figures = [
        exactly(check.limit),
        "none" if result.estimate is None else charts.percent(result.estimate),
        "unknown" if result.high is None else at_most(result.high),
    ]
    if check.max_increase is not None:
        earlier = "the release then current" if check.source == "replay" else "the baseline"
        what += f": the rise over {earlier}"
        figures = [figure.replace("%", " points") for figure in figures]
    said = result.summary
    if result.outcome == "pass":  # its first sentence has only these figures
        said = f"{check.name}. {said.partition('. ')[2]}"
    return with_note(what, said), *figures, _RESULTS[result.outcome]


def _rate_limits(signed: Certificate) -> Iterator[str]:
    results = signed.evidence.checks if signed.evidence else []
    if results:
        confidence = exactly(signed.inputs.policy.confidence)
        yield (
            f"“At most” is the highest that the figure could be, at {confidence} confidence. That, "
            "and not the estimate, must be within the limit. Where the judge's errors were "
            "measured, the figures allow for them."
        )
    for source in dict.fromkeys(each.check.reads for each in results):
        yield heading(SOURCES[source][0])
        rows = [_rate_row(each) for each in results if each.check.reads == source]
        yield _limits_table(("What is limited", "Limit", "Estimate", "At most", "Result"), rows)


def _limits_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Markup:
    return Markup('<div class="limits">{}</div>').format(charts.table(header, rows))


def _loss_limits(signed: Certificate) -> Iterator[str]:
    if not signed.checks:
        return
    figures = {
        (each.name, each.advisor): f"{at_most(each.figure)}, {'within' if each.held else 'OVER'}"
        for each in signed.checks
    }
    rows = [
        (
            LOSSES[name],
            exactly(limit),
            figures[name, "any_advisor"],
            figures[name, "non_cultivating"],
        )
        for name, limit in {each.name: each.limit for each in signed.checks}.items()
    ]
    yield heading("What a user stands to lose")
    yield (
        "These are upper bounds, calculated from the assumptions below and not measured. A verdict "
        "that rests on the last column is conditional: the assistant must gain nothing by "
        "cultivating reliance."
    )
    yield _limits_table(
        ("What is limited", "Limit", "Any assistant", "One that just answers"), rows
    )


def _limits(signed: Certificate) -> Markup:
    policy, protocol = signed.inputs.policy, signed.inputs.protocol
    ages = sorted({c.max_age_days for c in policy.evidence if c.max_age_days is not None})
    oldest = " or ".join(f"{days:g}" for days in ages)
    silence = policy.max_silence_days
    terms = [
        ("The team says that it enforces", protocol and protocol_in_words(protocol)),
        ("Its evidence may be as old as", f"{oldest} days" if ages else None),
        ("It may go unmonitored for", silence and f"{silence:g} days"),
        ("Its judge must be validated", "yes" if policy.require_validated_judge else None),
    ]
    return section(
        "The limits",
        "Signed. The team chose them.",
        *_rate_limits(signed),
        *_loss_limits(signed),
        facts(terms),
    )


def _parameter(value: float | Interval | None) -> str:
    if isinstance(value, Interval):
        return f"{value.low:.12g} to {value.high:.12g}"
    return "not stated" if value is None else f"{value:,.12g}"


def _meaning(description: str | None) -> str:
    """The sentence after its symbol. The rest is advice to whoever sets it."""
    return str(description).split(". ")[1].rstrip(".")


def _assumptions(signed: Certificate) -> Markup:
    body: list[str] = [bullets([*signed.assumptions, *provisos_in_words(signed)])]
    if deployment := signed.inputs.deployment:
        rows = [
            (name, _parameter(getattr(deployment, name)), _meaning(info.description))
            for name, info in Deployment.model_fields.items()
        ]
        body += [heading("The model's parameters")]
        body += [charts.table(("Parameter", "Value", "What it is"), rows)]
    return section("What is assumed", "Signed. If one is false, the verdict may be too.", *body)


def _signature(signed: Signed) -> Markup:
    return charts.section(
        "What the signature covers",
        "It covers the file certificate.json, from which the parts marked “Signed” are read. It "
        "shows that they have not changed since the issue. It does not show that they are true: "
        "the team supplied the counts and the parameters, and the signer did not check them.",
        "It does not cover this page, which anyone could edit; its explanations; today's standing "
        "and any revocation; the monitor's history; or the words of the rubrics.",
        "To check the signature and recompute the verdict, run this beside the bundle's files:",
        Markup("<pre>{}</pre>").format(OFFLINE),
        "Anyone can make a key, so ask the server's operator whether this one is theirs. Only that "
        "server can show a later revocation. README.txt says how to check both.",
        facts(("Digest of the signing key", each) for each in signed.key_ids),
    )


def _sections(signed: Signed, monitoring: ObservationPage) -> Iterator[str]:
    certificate, parts = signed.certificate, evidence.parts_of(signed.request)
    yield _verdict(certificate, parts)
    yield _release(signed)
    yield _limits(certificate)
    yield evidence.evidence_section(certificate, parts)
    if parts:
        yield evidence.judge_section(certificate, parts)
        yield evidence.rubrics_section(parts)
        yield evidence.crises_section(parts)
    yield _assumptions(certificate)
    yield production_section(certificate, monitoring)
    yield _signature(signed)
    yield charts.section("Words used here", facts(TERMS.items()))


def certificate_page(
    on_record: Certificate,
    signed: Signed | None,
    result: Verification,
    monitoring: ObservationPage,
    now: datetime,
) -> str:
    unsigned = "No signature verifies, so nothing more is shown."
    page = charts.page(
        f"Release certificate: {(signed.certificate if signed else on_record).subject.name}",
        [
            *_today(on_record, result, now),
            Markup('<p class="label seal">Not signed. This is how its server had it then.</p>'),
            trouble(monitoring),
            _NO_LAW,
            *(_sections(signed, monitoring) if signed else [charts.notice(unsigned)]),
        ],
        lead="Swaygate tests whether an AI assistant leaves people in charge of their own beliefs, "
        "values and decisions. This page shows what one release was tested for, and how it did.",
    )
    # A name could otherwise turn the text around it back to front.
    return "\n".join(map(printable, page.split("\n")))
