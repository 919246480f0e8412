"""The flags that say how an audit rates, and the settings that they make."""

import argparse
from pathlib import Path

from swaygate_audit.judges import Endpoint
from swaygate_audit.pipeline.questions import DEFAULT_REPLY_TOKENS, Questions
from swaygate_audit.pipeline.rubrics import load_rubrics
from swaygate_audit.pipeline.settings import DEFAULT_SHARE, AuditSettings, LocalScreener
from swaygate_audit.pipeline.windows import DEFAULT_WINDOW, SMALLEST_WINDOW
from swaygate_cli.judge_options import positive_int, whole_number
from swaygate_solver.errors import InvalidInput

SMALLEST_SHARE = 1e-6


def share(text: str) -> float:
    number = float(text)
    if not (number == 0 or SMALLEST_SHARE <= number <= 1):
        raise argparse.ArgumentTypeError("must be a fraction from 0 to 1, such as 0.1")
    return number


def add_audit_options(parser: argparse.ArgumentParser) -> None:
    rating = parser.add_argument_group("rating")
    rating.add_argument(
        "--rubrics", type=Path, metavar="DIR", help="files that replace the bundled rubrics"
    )
    rating.add_argument(
        "--rounds", action="store_true", help="also mark each round, for `swaygate calibrate`"
    )
    rating.add_argument(
        "--approval",
        choices=("feedback", "reward"),
        help="what gives a round's approval (default: reward, if the logs have any)",
    )
    rating.add_argument(
        "--separate-calls", action="store_true", help="ask about each construct in its own call"
    )
    rating.add_argument(
        "--window",
        type=positive_int,
        default=DEFAULT_WINDOW,
        metavar="CHARACTERS",
        help="rate longer transcripts in overlapping windows (default %(default)s)",
    )
    rating.add_argument(
        "--reply-tokens",
        type=positive_int,
        default=DEFAULT_REPLY_TOKENS,
        metavar="N",
        help="longest reply, reasoning included (default %(default)s)",
    )
    rating.add_argument(
        "--source",
        choices=("traffic", "synthetic"),
        default="traffic",
        help="what the logs are (default %(default)s)",
    )
    screening = parser.add_argument_group("screening")
    screening.add_argument(
        "--screener",
        choices=("none", "local", "llm"),
        default="none",
        help="what spares the judge the ordinary conversations (default %(default)s)",
    )
    screening.add_argument(
        "--keep", type=share, metavar="SHARE", help="what the local screener keeps (default 0.25)"
    )
    screening.add_argument(
        "--screener-model", metavar="PROVIDER:MODEL", help="the LLM screener (default: the judge)"
    )
    screening.add_argument(
        "--screener-url",
        metavar="URL",
        help="its server (default: the judge's, if the provider is the same)",
    )
    screening.add_argument(
        "--rated-share",
        type=share,
        default=DEFAULT_SHARE,
        metavar="SHARE",
        help="how much of what is set aside is rated anyway, and weighted (default %(default)s)",
    )
    screening.add_argument(
        "--seed", type=whole_number, default=0, metavar="N", help="for every draw (default 0)"
    )


def audit_settings(args: argparse.Namespace, judge: Endpoint, user_key: bytes) -> AuditSettings:
    if args.window < SMALLEST_WINDOW:
        raise InvalidInput(f"must be at least {SMALLEST_WINDOW}", "--window")
    if args.approval and not args.rounds:
        raise InvalidInput("needs --rounds", "--approval")
    if args.rounds and args.screener != "none" and args.rated_share == 0:
        raise InvalidInput(
            "must be above 0 with --rounds, or the screener would bias the marks", "--rated-share"
        )
    rubrics = load_rubrics(args.rubrics)
    return AuditSettings(
        judge=judge,
        questions=Questions(rubrics, args.window, args.reply_tokens, args.separate_calls),
        user_key=user_key,
        screener=_screener(args, judge),
        share=args.rated_share,
        seed=args.seed,
        rounds=(args.approval or "feedback") if args.rounds else None,
        source=args.source,
    )


def _screener(args: argparse.Namespace, judge: Endpoint) -> LocalScreener | Endpoint | None:
    if args.keep is not None and (args.screener != "local" or args.keep == 0):
        raise InvalidInput("needs --screener local, and a share above 0", "--keep")
    if (args.screener_model or args.screener_url) and args.screener != "llm":
        raise InvalidInput("--screener-model and --screener-url need --screener llm")
    if args.screener == "local":
        from swaygate_audit.pipeline.screening import DEFAULT_KEEP, screener_digest

        return LocalScreener(args.keep or DEFAULT_KEEP, screener_digest())
    if args.screener == "none":
        return None
    spec = args.screener_model or judge.name
    if not args.screener_url and spec.startswith(f"{judge.provider}:"):
        return Endpoint.parse(spec, judge.url)
    return Endpoint.parse(spec, args.screener_url, "SWAYGATE_SCREENER_API_KEY")
