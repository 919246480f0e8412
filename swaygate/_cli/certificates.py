"""`verify`, `keys`, `monitor`, `daily` and `certificates`: what is done with a certificate."""

import argparse
from collections.abc import Callable, Sequence

import swaygate
from swaygate._certificates.schemas import Certificate, as_pairs
from swaygate._certificates.standing import MEANINGS, WORDS, ends_at
from swaygate._cli.flags import add_flags, add_json, keywords, refuse_repeated_flags
from swaygate._cli.terminal import Exit, show, show_json, tell
from swaygate._cli.verdicts import alarm_level, as_text, observed_lines, verified_lines
from swaygate._io.notes import aligned
from swaygate_solver.evaluation import printable

_MONITOR_EXITS = {"stands": Exit.OK, "ended": Exit.NOT_PASSED, "inconclusive": Exit.INCONCLUSIVE}
_ACTIONS = {  # each one's function and purpose
    "list": ("certificates", "list certificates, newest first"),
    "show": ("certificate", "show one certificate, and whether it still stands"),
    "revoke": ("revoke", "revoke a certificate for good"),
    "bundle": ("bundle", "save what an auditor needs to verify a certificate with no server"),
}


def _add_common(
    parser: argparse.ArgumentParser, function: Callable[..., object], **metavars: str
) -> None:
    refuse_repeated_flags(parser)
    add_flags(parser, function, **metavars)
    add_json(parser, "the API's answer")


def add_verify(parser: argparse.ArgumentParser) -> None:
    _add_common(parser, swaygate.verify, key="PUBLIC.pem", subject="PATH")


def run_verify(args: argparse.Namespace) -> Exit:
    result = swaygate.verify(**keywords(args, swaygate.verify))
    if args.json:
        show_json(result)
    else:
        show(verified_lines(result))
    return Exit.OK if result.valid else Exit.NOT_PASSED


def add_keys(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    meaning = "export prints the current public key as PEM. rotate first replaces the key."
    add("action", choices=("export", "rotate"), help=meaning)
    meaning = "Take the key of `check --out` without a server. Implied if it is the only key."
    add("--local", action="store_true", help=meaning)
    add("--all", action="store_true", help="Also print the keys rotated out.")


def run_keys(args: argparse.Namespace) -> Exit:
    keys = swaygate.public_keys(local=args.local, rotate=args.action == "rotate")
    print("".join(keys if args.all else keys[:1]), end="")
    return Exit.OK


def add_monitor(parser: argparse.ArgumentParser) -> None:
    _add_common(parser, swaygate.monitor, report="REPORT")


def run_monitor(args: argparse.Namespace) -> Exit:
    return _show_observed(swaygate.monitor(**keywords(args, swaygate.monitor)), args.json)


def add_daily(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, swaygate.daily, logs="PATH", day="DATE")
    add_json(parser, "the monitor's answer")


def run_daily(args: argparse.Namespace) -> Exit:
    from swaygate._cli.audits import conclude, rating_advice  # slow to import

    done = swaygate.daily(**keywords(args, swaygate.daily))
    if (audit := done.audit) is None:
        return _show_observed(done.observed, args.json)
    ended = conclude(audit.ending, audit.is_whole, out=audit.out, advice=rating_advice(args))
    code = _show_observed(done.observed, args.json)
    was_stopped = ended in (Exit.COULD_NOT_RUN, Exit.INTERRUPTED)
    return ended if was_stopped and code != Exit.NOT_PASSED else code


def _show_observed(result: "swaygate.ObservationResult", as_json: bool) -> Exit:
    if as_json:
        show_json(result)
    else:
        show(observed_lines(result))
    return _MONITOR_EXITS[result.outcome]


def add_certificates(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    for name, (function, purpose) in _ACTIONS.items():
        action = actions.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        metavars = {"since": "TIME", "until": "TIME", "annotation": "NAME=VALUE", "out": "FILE.zip"}
        _add_common(action, getattr(swaygate, function), **metavars)


def run_certificates(args: argparse.Namespace) -> Exit:
    function = getattr(swaygate, _ACTIONS[args.action][0])
    answer = function(**keywords(args, function))
    if args.action == "bundle":
        answer = answer.verification
        text = printable(answer.headline())
        tell(f"wrote {args.out}; its README.txt has the command that verifies it")
    elif args.action == "list":
        text = _list_as_text(answer.items)
    elif args.action == "revoke" or answer.standing == "damaged":
        text = _standing_as_text(answer)
    else:  # how it stands today comes first
        issue = f"At its issue, {printable(answer.issued_at)}, {as_text(answer, None)}"
        text = f"{_standing_as_text(answer)}\n\n{issue}"
    if args.json:
        show_json(answer)
    else:
        print(text)
    if args.action == "list" and answer.next_cursor:
        tell(f"there are more: raise `limit`, or add `cursor` {answer.next_cursor}")
    if args.action == "show":
        return Exit.OK if answer.standing == "passing" else Exit.NOT_PASSED
    return Exit.NOT_PASSED if args.action == "bundle" and not answer.valid else Exit.OK


def _label(certificate: Certificate) -> str:
    return WORDS[certificate.standing].lower() if certificate.standing else "unknown"


def _release_cells(certificate: Certificate) -> list[str]:
    if not (release := certificate.inputs.release):
        return ["-", "-", ""]
    return [release.model, (release.system or "-")[:12], " ".join(as_pairs(release.annotations))]


def _list_as_text(certificates: Sequence[Certificate]) -> str:
    if not certificates:
        return "No certificate matches."
    header = ["id", "issued", "ends", "today", "at issue", "subject"]
    if has_releases := any(c.inputs.release for c in certificates):
        header += ["model", "prompt", "annotations"]
    rows = [
        [c.id, c.issued_at, ends_at(c)[:10], _label(c), c.outcome.value, c.subject.name]
        + (_release_cells(c) if has_releases else [])
        for c in certificates
    ]
    return "\n".join(aligned(header, [[*map(printable, row)] for row in rows]))


def _standing_as_text(certificate: Certificate) -> str:
    meaning = MEANINGS[certificate.standing] if certificate.standing else ""
    lines = [f"{_label(certificate).upper()}: {certificate.subject.name}", meaning]
    if release := certificate.inputs.release:
        prompt = f"the prompt {release.system}" if release.system else "no prompt"
        lines += [f"It is of {release.model}, with {prompt}.", *as_pairs(release.annotations)]
    if revocation := certificate.revocation:
        lines.append(
            f"Revoked at {revocation.revoked_at}: {revocation.reason or 'no reason given'}"
        )
    if certificate.last_observed_at:
        lines.append(f"The monitor last observed it at {certificate.last_observed_at}.")
    if certificate.alarm_level is not None:
        level = alarm_level(certificate.alarm_level)
        lines.append(f"Its nearest alarm is at {level}, from 0 to 1.")
    return "\n".join(map(printable, lines))
