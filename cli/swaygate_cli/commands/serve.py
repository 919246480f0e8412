import argparse
import os

from swaygate_cli.exits import Exit
from swaygate_gate.home import setting
from swaygate_solver.errors import InvalidInput


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--host", default=setting("HOST") or "127.0.0.1", help="default: %(default)s")
    add("--port", type=int, default=setting("PORT") or 8000, help="default: %(default)s")
    add("--workers", type=int, default=setting("WORKERS") or 1, help="default: %(default)s")
    add("--allow-open", action="store_true", help="listen beyond loopback with no API keys")


def run(args: argparse.Namespace) -> Exit:
    from swaygate_service.server import serve

    if args.workers < 1:
        raise InvalidInput("must be at least 1", "--workers")
    if args.allow_open:
        os.environ["SWAYGATE_ALLOW_OPEN"] = "1"  # workers read their settings from there
    serve(args.host, args.port, args.workers)
    return Exit.OK
