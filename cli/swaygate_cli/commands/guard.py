import argparse
from pathlib import Path

from swaygate_cli.exits import Exit
from swaygate_cli.gate_options import add_certificate_options, add_server_options
from swaygate_cli.terminal import tell
from swaygate_gate.certificates.errors import NotVerified


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_certificate_options(parser)
    add = parser.add_argument
    add("--upstream", required=True, metavar="URL", help="such as http://127.0.0.1:8080/v1")
    add("--host", default="127.0.0.1", help="default: %(default)s")
    add("--port", type=int, default=8100, help="default: %(default)s")
    add_server_options(parser, "keep asking the issuing server whether it was revoked")
    add("--log", type=Path, metavar="DIR", help="keep the sessions' text there, for `audit`")
    add("--refuse-lapsed", action="store_true", help="answer 503 once the certificate lapses")
    for flag, default, purpose in (
        ("--check-every", 60.0, "how often to verify the certificate again"),
        ("--upstream-timeout", 600.0, "how long the upstream may stay silent"),
    ):
        purpose += f" (default: {default:g})"
        add(flag, type=float, default=default, metavar="SECONDS", help=purpose)
    for part in ("field", "header"):
        purpose = f"also pass on this {part}, which must carry no history; may be repeated"
        add(f"--allow-{part}", action="append", default=[], metavar="NAME", help=purpose)


def run(args: argparse.Namespace) -> Exit:
    from swaygate_service.guard.app import serve_guard

    try:
        serve_guard(
            args.envelope,
            keys=args.key,
            upstream=args.upstream,
            host=args.host,
            port=args.port,
            policy=args.policy,
            server=args.server,
            timeout=args.timeout,
            log=args.log,
            refuse_lapsed=args.refuse_lapsed,
            check_every=args.check_every,
            upstream_timeout=args.upstream_timeout,
            allow_field=args.allow_field,
            allow_header=args.allow_header,
        )
    except NotVerified as failure:
        tell(f"NOT VERIFIED ({failure.step}): {failure}")
        return Exit.NOT_PASSED
    return Exit.OK
